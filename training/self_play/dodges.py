"""Teaches the dodge, against a seeker that knows where the network hides.

A dodge that meets only the network's own hunt crowds into the few places that this hunt leaves
until late, and another seeker looks there first. But a single ship's chances are few enough to
list, so a good response is quick to work out, and one search by it times every hideout at once.
"""

import torch
from torch import Tensor

from salvo_gym.agents.neural.board import Board
from salvo_gym.agents.neural.distribution import entropy
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.training.self_play.rollouts import Decisions

# The response is the best of this many greedy searches, which take a look as good as this share
# better or worse than it is. One alone leaves slivers, and the dodge would learn to count on them.
_SEARCHES, _SLACK = 8, 0.08
_BONUS = 0.05  # Turns for each nat of entropy. It is small, since the response keeps up at once.
_CODES = 2**20  # Sums of a few such numbers are exact in a float32.


def dodge_loss(network: PlacementNetwork, dodges: Decisions) -> Tensor:
    """Minus the turns that its ships are expected to last, with a bonus for entropy."""
    log_probs = network.destinations(dodges.observations, dodges.labels, dodges.allowed).log_probs
    chances, turns = log_probs.exp(), torch.zeros_like(log_probs)
    weights = (chances.detach() + 1e-9) * dodges.allowed
    for ship in sorted(set(dodges.labels.tolist())):
        rows = dodges.labels == ship
        turns[rows] = turns_wasted(network.board, ship, weights[rows])
    return -((chances * turns).sum(1) + _BONUS * entropy(log_probs)).mean()


def turns_wasted(board: Board, ship: int, chances: Tensor) -> Tensor:
    """For each destination, by a seeker that knows `chances`, and pings if the rules have sonar."""
    # What each look shows of each destination, as a code: 0 if it shows nothing.
    codes = torch.randint(1, _CODES, (board.rules.cells, 1)).to(chances)
    sights = board.covers_of(torch.tensor([ship], device=chances.device)).mT * codes
    sights = (board.geometry.window_sums(sights) if board.rules.sonar else sights)[0]
    finds, left = sights.T.clamp(max=1), chances.repeat(_SEARCHES, 1)
    turns, seen = torch.zeros_like(left), torch.zeros_like(left)
    while (is_unseen := left > 0).any():
        worths = left @ finds
        shown = sights[(worths * (1 + _SLACK * (2 * torch.rand_like(worths) - 1))).argmax(1)]
        turns, seen, left = turns + is_unseen, seen + shown * is_unseen, left * (shown == 0)
    turns += _misses(seen, chances.repeat(_SEARCHES, 1))
    turns = turns.view(_SEARCHES, *chances.shape)
    return turns[(turns * chances).sum(2).argmin(0), torch.arange(len(chances))]


def _misses(seen: Tensor, chances: Tensor) -> Tensor:
    """About how many it takes to tell a destination from those that looked alike."""
    keys = seen.long() * len(seen) + torch.arange(len(seen), device=seen.device)[:, None]
    _, groups, sizes = torch.unique(keys, return_inverse=True, return_counts=True)
    odds = chances.square()  # The seeker tries the likelier ones first.
    shares = odds / groups.flatten().bincount(odds.flatten())[groups].clamp(min=1e-30)
    misses: Tensor = (1 - shares) * sizes[groups].log2()
    return misses * (chances > 0)
