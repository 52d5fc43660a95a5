"""Labels for the hiding loss: how long each destination of a ship would stay unseen.

The ship vanishes instead of moving, and the opponent's search finds nothing, which labels every
destination at once. For a ship that is being placed, only those before it are on the board.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from salvo_gym.agents.neural.geometry import placement_cells
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent
from salvo_gym.players.empty_searches import simulate_empty_search


class HidingLabels(NamedTuple):
    """A row for each position in which a ship was moved or placed."""

    observations: Tensor  # (positions, channels, rows, cols)
    ships: Tensor  # (positions,): which ship.
    allowed: Tensor  # (positions, 2 * cells): its "H" and then its "V" destinations.
    turns: Tensor  # (positions, 2 * cells): how long each stays unseen after the other ships sink.

    @staticmethod
    def joined(parts: Iterable["HidingLabels"]) -> "HidingLabels":
        columns = zip(*parts, strict=True)
        return HidingLabels._make(torch.cat(column) for column in columns)

    def sample(self, size: int, device: torch.device) -> "HidingLabels":
        rows = torch.randint(len(self.ships), (size,))
        return HidingLabels._make(column[rows].to(device) for column in self)


def hiding_labels(
    ship_moves: Sequence[tuple[Views, NDArray[np.int64]]], seeker: Agent, most: int
) -> HidingLabels:
    """Label up to `most` of the positions, each given with the action that moved a ship there."""
    views = Views.concatenate([positions for positions, _ in ship_moves])
    actions = np.concatenate([moves for _, moves in ship_moves])
    ships, _ = views.rules.actions.placement_of(actions)
    chosen = np.random.permutation(len(views))[:most]
    is_placing = views.placing[chosen]
    parts = []
    for rows in (chosen[~is_placing], chosen[is_placing]):
        if len(rows):
            parts.append(_label(views.select(rows), ships[rows], seeker))
    return HidingLabels.joined(parts)


def _label(views: Views, ships: NDArray[np.int64], seeker: Agent) -> HidingLabels:
    """Either all of the views are of placing, or none is."""
    rules = views.rules
    vanishing_ships = None if views.placing[0] else ships
    search = simulate_empty_search(views, vanishing_ships, seeker, seed=int(views.seeds[0]))
    # A ship that is found while others are afloat costs the enemy no extra turn of searching.
    extra_turns = search.first_attacks - search.last_sinkings[:, None]
    cell_turns = torch.as_tensor(extra_turns).clamp(min=0)  # (positions, cells)

    turns = torch.empty(len(views), 2 * rules.cells)
    for ship in np.unique(ships):
        rows = torch.as_tensor(ships == ship)
        cells = placement_cells(rules, rules.fleet[ship])  # (destinations, length)
        # A destination is found with the first of its cells.
        turns[rows] = cell_turns[rows][:, cells].amin(2).float()

    allowed = rules.actions.destinations(views.action_masks)[np.arange(len(views)), ships]
    return HidingLabels(
        observations=torch.as_tensor(views.observations),
        ships=torch.as_tensor(ships),
        allowed=torch.as_tensor(allowed.reshape(len(views), -1)),
        turns=turns,
    )
