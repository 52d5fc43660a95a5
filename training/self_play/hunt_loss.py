"""Teaches the hunt for a last ship that has dodged, against a hider that knows how it hunts.

A learned dodge misses most of the hideouts that a hunt leaves until late, so a hunter that meets
only that dodge stays exploitable. But a hunt that finds nothing times every hideout at once. From
each position the hunter makes several such hunts, and each is scored against the hideouts that
lasted longest in the others. This is exploitability descent (arXiv 1903.05614), a move at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from salvo_gym.agents.neural.distribution import entropy, sample
from salvo_gym.agents.neural.network import IMPOSSIBLE, chunks_of
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.hunts import EmptyHunts
from salvo_gym.engine.seeds import derive_seeds
from salvo_gym.engine.view import Views
from salvo_gym.training.losses import uniform_losses
from salvo_gym.training.self_play.rollouts import Rows, joined, selected

_REPEATS = 16  # The hunts from each position.
# Turns for each nat of KL divergence from the policy that hunted. Without it an update overshoots,
# and leaves other hideouts until late.
_KL_PENALTY = 0.2
_LEAST_TEMPERATURE = 1e-3  # Stands in for 0, at which the hider takes only the best hideouts.
_LEAST_WEIGHT = 0.03  # Moves that are this unlikely to be needed aren't worth learning from.


class HuntMoves(NamedTuple):
    """A row for each move of a simulated hunt."""

    observations: Tensor
    allowed: Tensor
    log_probs: Tensor  # Of every attack, by the network that hunted.
    weights: Tensor  # The chance that the ship is still unseen.
    savings: Tensor  # For each attack, the turns that it would save by finding the ship.

    def sample(self, size: int, device: torch.device) -> "HuntMoves":
        return selected(self, torch.multinomial(self.weights, size, replacement=True), device)


class _UnscoredMoves(NamedTuple):
    hunts: Tensor
    turns: Tensor  # How many moves came before in that hunt.
    observations: Tensor
    allowed: Tensor
    log_probs: Tensor
    choices: Tensor


def hunt_loss(
    network: PlacementNetwork, moves: HuntMoves, entropy_bonus: float, uniform_weight: float
) -> Tensor:
    """Minus the turns that its attacks save, with the seeker's two regularisers."""
    logits = network.attack(moves.observations).logits
    log_probs = logits.masked_fill(~moves.allowed, IMPOSSIBLE).log_softmax(1)
    gains = moves.savings - _KL_PENALTY * (log_probs - moves.log_probs) * moves.allowed
    worth: Tensor = (log_probs.exp() * gains).sum(1) + entropy_bonus * entropy(log_probs)
    return (uniform_weight * uniform_losses(log_probs, moves.allowed) - worth).mean()


@torch.inference_mode()
def simulate_hunts(
    network: PlacementNetwork,
    dodgers: Sequence[tuple[Views, Rows]],
    positions: int,
    temperature: float,
) -> HuntMoves | None:
    """Hunt from up to that many of the views in which a last ship dodged, if there are any.

    The hider prefers a hideout e times as much for each `temperature` turns more that it lasts.
    """
    if not dodgers:
        return None
    views = Views.concatenate([views for views, _ in dodgers])
    planes = views.rules.actions
    ships, _ = planes.placement_of(np.concatenate([actions for _, actions in dodgers]))
    last_ship_rows = np.flatnonzero([sum(view.afloat) == 1 for view in views])
    chosen = np.random.permutation(last_ship_rows)[:positions]
    if len(chosen) == 0:
        return None

    repeated = chosen.repeat(_REPEATS)
    moves = _hunt_in_vain(network, views.select(repeated), ships[repeated])
    destinations = planes.destinations(views.action_masks)
    scored = []
    for position, row in enumerate(chosen):
        is_hideout = destinations[row, ships[row]].flatten()
        covers, finds = _covers_and_finds(network, ships[row])
        own_moves = selected(moves, moves.hunts // _REPEATS == position)
        scored.append(_scored(own_moves, covers[is_hideout], finds[is_hideout], temperature))
    return joined(scored)


def _hunt_in_vain(network: PlacementNetwork, views: Views, ships: Rows) -> _UnscoredMoves:
    """Hunt for ships that are nowhere, until no hideout is left."""
    streams = derive_seeds(np.random.randint(2**31), np.arange(len(views)))
    hunts = EmptyHunts(views, ships, streams)
    moves = []
    turn = 0
    while len(due := hunts.next_turn()):
        for rows in chunks_of(due, views.rules):
            hunters = hunts.games.views(indices=rows)
            observations = torch.as_tensor(hunters.observations)
            allowed = torch.as_tensor(hunters.action_masks[:, : views.rules.actions.attacks])
            logits = network.attack(observations.to(network.device)).logits.cpu()
            log_probs = logits.masked_fill(~allowed, IMPOSSIBLE).log_softmax(1)
            choices = sample(log_probs, torch.rand(len(rows)))
            turns = torch.full_like(choices, turn)
            moves.append(
                _UnscoredMoves(torch.tensor(rows), turns, observations, allowed, log_probs, choices)
            )
            hunts.games.step(choices.numpy(), rows)
        turn += 1
    return joined(moves)


def _covers_and_finds(network: PlacementNetwork, ship: int) -> tuple[Tensor, Tensor]:
    """For each destination of the ship: the cells that it covers, and the attacks that find it."""
    ships = torch.tensor([ship], device=network.device)
    covers = network.board.covers_of(ships)[0].cpu()
    if not network.rules.sonar:
        return covers, covers
    pings = network.board.in_window_of(ships)[0].T.cpu().clamp(max=1)
    return covers, torch.cat([covers, pings], 1)


def _scored(moves: _UnscoredMoves, covers: Tensor, finds: Tensor, temperature: float) -> HuntMoves:
    """For the hunts from one position. `covers` and `finds` have a row for each hideout."""
    hunts = moves.hunts % _REPEATS
    found_by_move = finds.T[moves.choices]  # (moves, hideouts)
    # (hunts, turns, hideouts): 1 where the move before that turn found the hideout.
    found = torch.zeros(_REPEATS, int(moves.turns.max()) + 2, len(finds))
    found[hunts, moves.turns + 1] = found_by_move
    unseen = (1 - found).cumprod(1)
    unseen_before_move = unseen[hunts, moves.turns]
    lifetimes = unseen.sum(1)  # (hunts, hideouts)

    # A control variate gives back the turns that lucky finds saved. That halves the noise, which
    # would blur the hider's choice.
    luck = torch.zeros_like(found)
    expected_finds = moves.log_probs.exp() @ finds.T
    luck[hunts, moves.turns + 1] = (found_by_move - expected_finds) * unseen_before_move
    unseen_by_turn = unseen.sum((0, 2))
    turns_to_go = unseen_by_turn.flip(0).cumsum(0).flip(0) / unseen_by_turn.clamp(min=1)
    estimates = lifetimes + turns_to_go @ luck

    # A hider that saw this very hunt would know its choices, which no opponent does.
    by_other_hunts = (estimates.sum(0) - estimates) / (_REPEATS - 1)
    hider = (by_other_hunts / max(temperature, _LEAST_TEMPERATURE)).softmax(1)

    still_hidden = hider[hunts] * unseen_before_move
    weights = still_hidden.sum(1)
    kept = weights >= _LEAST_WEIGHT
    chances = still_hidden[kept] / weights[kept, None]
    # A find saves the rest of the hunt, and a shot that hits has wasted no turn either.
    turns_left = (lifetimes[hunts] - moves.turns[:, None])[kept]
    mean_turns_left = (chances * turns_left).sum(1).mean()
    savings = mean_turns_left * (chances @ finds)
    savings[:, : covers.shape[1]] += chances @ covers
    return HuntMoves(
        observations=moves.observations[kept],
        allowed=moves.allowed[kept],
        log_probs=moves.log_probs[kept],
        weights=weights[kept],
        savings=savings,
    )
