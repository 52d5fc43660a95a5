"""Teaches where to dodge to, against a seeker that knows the network's chances.

A dodge that meets only the network's own hunter crowds into the few places that this hunter leaves
until late, and another seeker looks there first. But a single ship's destinations are few enough to
list, so a good response is quick to work out, and one search by it times them all at once.
"""

import torch
from torch import Tensor

from salvo_gym.agents.neural.board import BoardReader
from salvo_gym.agents.neural.distribution import entropy
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.training.self_play.rollouts import Decisions

# The response is the best of several greedy searches. One alone leaves slivers of water until late,
# and the dodge would learn to count on them.
_SEARCHES = 8
_NOISE = 0.08  # A search misjudges each attack's worth by up to this share.
_ENTROPY_BONUS = 0.05  # Turns for each nat. It is small, since the response keeps up at once.
_CODES = 2**20  # Sums of a few such numbers are exact in a float32.


def dodge_loss(network: PlacementNetwork, dodges: Decisions) -> Tensor:
    """Minus the turns that its ships are expected to last, with a bonus for entropy."""
    log_probs = network.destinations(dodges.observations, dodges.labels, dodges.allowed).log_probs
    chances = log_probs.exp()
    known_chances = (chances.detach() + 1e-9) * dodges.allowed
    turns = torch.zeros_like(log_probs)
    for ship in sorted(set(dodges.labels.tolist())):
        rows = dodges.labels == ship
        turns[rows] = turns_wasted(network.board, ship, known_chances[rows])
    return -((chances * turns).sum(1) + _ENTROPY_BONUS * entropy(log_probs)).mean()


def turns_wasted(board: BoardReader, ship: int, chances: Tensor) -> Tensor:
    """For each destination, by a seeker that knows `chances`, and pings if the rules have sonar.

    `chances` and the result are `(batch, destinations)`.
    """
    sights = _sights(board, ship)
    finds = sights.T.clamp(max=1)  # (destinations, attacks)

    all_chances = chances.repeat(_SEARCHES, 1)  # (searches * batch, destinations)
    unseen_chances = all_chances
    turns = torch.zeros_like(all_chances)
    first_sights = torch.zeros_like(all_chances)
    while (is_unseen := unseen_chances > 0).any():
        worths = unseen_chances @ finds
        noise = _NOISE * (2 * torch.rand_like(worths) - 1)
        shown = sights[(worths * (1 + noise)).argmax(1)]
        turns += is_unseen
        first_sights += shown * is_unseen
        unseen_chances = unseen_chances * (shown == 0)
    turns += _misses(first_sights, all_chances)

    turns = turns.view(_SEARCHES, *chances.shape)
    best_searches = (turns * chances).sum(2).argmin(0)
    return turns[best_searches, torch.arange(len(chances))]


def _sights(board: BoardReader, ship: int) -> Tensor:
    """Shape `(attacks, destinations)`: a code for the cells that an attack would show, or 0."""
    covers = board.covers_of(torch.tensor([ship], device=board.position.device))
    codes = torch.randint(1, _CODES, (board.rules.cells, 1)).to(covers)
    coded_cells = covers.mT * codes
    return (board.geometry.window_sums(coded_cells) if board.rules.sonar else coded_cells)[0]


def _misses(first_sights: Tensor, chances: Tensor) -> Tensor:
    """About how many it takes to tell a destination from those that looked alike when found.

    It is log2 of their number, times the chance that this one is not tried first.
    """
    searches = len(first_sights)
    search_numbers = torch.arange(searches, device=first_sights.device)[:, None]
    keys = first_sights.long() * searches + search_numbers
    _, groups, sizes = torch.unique(keys, return_inverse=True, return_counts=True)
    odds = chances.square()  # The seeker tries the likelier ones first.
    group_odds = groups.flatten().bincount(odds.flatten())[groups]
    tried_first = odds / group_odds.clamp(min=1e-30)
    misses: Tensor = (1 - tried_first) * sizes[groups].log2()
    return misses * (chances > 0)
