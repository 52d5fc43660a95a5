"""Teaches the hunt for a last ship that has dodged, against a hider that knows how it hunts.

A learned dodge misses most of the hideouts that a hunt leaves until late, so a seeker that meets
only that dodge stays exploitable. But a hunt that finds nothing times every hideout at once. From
each position the seeker makes several such hunts, and each is scored against the hideouts that
lasted longest in the others. This is exploitability descent (arXiv 1903.05614), a move at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from salvo_gym.agents.neural.distribution import entropy, sample
from salvo_gym.agents.neural.network import IMPOSSIBLE, chunks_of
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.hunts import EmptyHunts
from salvo_gym.engine.seeds import derive_seeds
from salvo_gym.engine.view import Views
from salvo_gym.training.losses import uniform_losses

_REPEATS = 16  # The hunts from each position.
_KL_PENALTY = 0.2  # Turns for each nat. Without it the hunt overshoots, and leaves other hideouts.
_LEAST_WEIGHT = 0.03  # Moves that are this unlikely to be needed aren't worth learning from.


class Lessons(NamedTuple):
    """A row for each move of a hunt."""

    observations: Tensor
    allowed: Tensor
    log_probs: Tensor  # Of the seeker that hunted.
    weights: Tensor  # The chance that the ship is still unseen.
    savings: Tensor  # For each attack, the turns that it would save by finding the ship.

    def sample(self, size: int, device: torch.device) -> "Lessons":
        rows = torch.multinomial(self.weights, size, replacement=True)
        return Lessons(*(column[rows].to(device) for column in self))


class _Moves(NamedTuple):
    hunts: Tensor
    numbers: Tensor  # How many moves came before in that hunt.
    observations: Tensor
    allowed: Tensor
    log_probs: Tensor
    choices: Tensor


@torch.no_grad()
def hunt_lessons(
    network: PlacementNetwork,
    dodgers: Sequence[tuple[Views, NDArray[np.int64]]],
    positions: int,
    temperature: float,
) -> Lessons | None:
    """From up to that many of the views in which a last ship dodged, or `None` if none did."""
    if not (dodgers and positions):
        return None
    views = Views.concatenate([views for views, _ in dodgers])
    ships, _ = views.rules.actions.placement_of(np.concatenate([moves for _, moves in dodgers]))
    chosen = np.random.permutation(np.flatnonzero([sum(view.afloat) == 1 for view in views]))
    if not len(chosen := chosen[:positions]):
        return None
    rows = chosen.repeat(_REPEATS)
    moves, parts = _hunt(network, views.select(rows), ships[rows]), []
    hideouts = views.rules.actions.destinations(views.action_masks)[chosen, ships[chosen]]
    for position, (ship, allowed) in enumerate(zip(ships[chosen], hideouts, strict=True)):
        own = _Moves(*(column[moves.hunts // _REPEATS == position] for column in moves))
        covers, finds = (x[allowed.flatten()] for x in _reach(network, ship))
        parts.append(_lessons(own, covers, finds, temperature))
    return Lessons(*map(torch.cat, zip(*parts, strict=True)))


def hunt_loss(network: PlacementNetwork, lessons: Lessons, bonus: float, pull: float) -> Tensor:
    """Minus the turns that its moves save, with the seeker's entropy bonus and pull to uniform."""
    logits = network(lessons.observations).attacks
    log_probs = logits.masked_fill(~lessons.allowed, IMPOSSIBLE).log_softmax(1)
    gains = lessons.savings - _KL_PENALTY * (log_probs - lessons.log_probs) * lessons.allowed
    worth: Tensor = (log_probs.exp() * gains).sum(1) + bonus * entropy(log_probs)
    return (pull * uniform_losses(log_probs, lessons.allowed) - worth).mean()


def _hunt(network: PlacementNetwork, views: Views, ships: NDArray[np.int64]) -> _Moves:
    streams = derive_seeds(np.random.randint(2**31), np.arange(len(views)))
    hunts, moves, number = EmptyHunts(views, ships, streams), [], 0
    while len(due := hunts.next_turn()):
        for rows in chunks_of(due, views.rules):
            seen = hunts.games.views(indices=rows)
            observations = torch.as_tensor(seen.observations)
            allowed = torch.as_tensor(seen.action_masks[:, : views.rules.actions.attacks])
            logits = network(observations.to(network.device)).attacks.cpu()
            log_probs = logits.masked_fill(~allowed, IMPOSSIBLE).log_softmax(1)
            choices = sample(log_probs, torch.rand(len(rows)))
            numbers = torch.full_like(choices, number)
            made = torch.as_tensor(rows), numbers, observations, allowed, log_probs, choices
            moves.append(_Moves(*made))
            hunts.games.step(choices.numpy(), rows)
        number += 1
    return _Moves(*map(torch.cat, zip(*moves, strict=True)))


def _reach(network: PlacementNetwork, ship: int) -> tuple[Tensor, Tensor]:
    """For each destination of the ship: the cells that it covers, and the attacks that find it."""
    ships = torch.tensor([ship], device=network.device)
    covers = network.board.covers_of(ships)[0].cpu()
    if not network.rules.sonar:
        return covers, covers
    return covers, torch.cat([covers, network.board.in_window_of(ships)[0].T.cpu().clamp(max=1)], 1)


def _lessons(moves: _Moves, covers: Tensor, finds: Tensor, temperature: float) -> Lessons:
    """For the hunts from one position. `covers` and `finds` have a row for each hideout."""
    steps = moves.hunts % _REPEATS, moves.numbers
    found = torch.zeros(_REPEATS, int(moves.numbers.max()) + 2, len(finds))
    luck = torch.zeros_like(found)
    found[steps[0], steps[1] + 1] = finds.T[moves.choices]
    unseen = (1 - found).cumprod(1)  # By hunt, move and hideout.
    turns = unseen.sum(1)

    # Giving back the turns that luck saved halves the noise, which would blur the hider's choice.
    surprises = finds.T[moves.choices] - moves.log_probs.exp() @ finds.T
    luck[steps[0], steps[1] + 1] = surprises * unseen[steps]
    hidden = unseen.sum((0, 2))
    turns_to_go = hidden.flip(0).cumsum(0).flip(0) / hidden.clamp(min=1)
    estimates = turns + turns_to_go @ luck
    # A hider that saw this very hunt would know its choices, which no opponent does.
    hider = ((estimates.sum(0) - estimates) / (_REPEATS - 1) / temperature).softmax(1)

    left = hider[steps[0]] * unseen[steps]
    weights = left.sum(1)
    kept = weights >= _LEAST_WEIGHT
    chances = left[kept] / weights[kept, None]
    # A find saves the rest of the hunt, and a shot that hits has wasted no turn either.
    rest = (chances * (turns[steps[0]] - moves.numbers[:, None])[kept]).sum(1).mean()
    savings = rest * chances @ finds
    savings[:, : covers.shape[1]] += chances @ covers
    columns = moves.observations, moves.allowed, moves.log_probs, weights
    return Lessons._make([*(column[kept] for column in columns), savings])
