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
    observations: Tensor
    ships: Tensor
    allowed: Tensor  # The ship's "H" and then its "V" destinations.
    turns: Tensor  # For each: the turns for which it outlasts the other ships unseen.

    @staticmethod
    def joined(parts: Iterable["HidingLabels"]) -> "HidingLabels":
        return HidingLabels(*map(torch.cat, zip(*parts, strict=True)))

    def sample(self, size: int, device: torch.device) -> "HidingLabels":
        rows = torch.randint(self.ships.shape[0], (size,))
        return HidingLabels(*(column[rows].to(device) for column in self))


def hiding_labels(
    movers: Sequence[tuple[Views, NDArray[np.int64]]], seeker: Agent, most: int
) -> HidingLabels:
    """Label up to `most` of the positions, each given with the action that moved a ship there."""
    views = Views.concatenate([positions for positions, _ in movers])
    ships, _ = views.rules.actions.placement_of(np.concatenate([moves for _, moves in movers]))
    chosen = np.random.permutation(len(views))[:most]
    dodging, placing = chosen[~views.placing[chosen]], chosen[views.placing[chosen]]
    return HidingLabels.joined(
        _label(views.select(rows), ships[rows], seeker) for rows in (dodging, placing) if len(rows)
    )


def _label(views: Views, ships: NDArray[np.int64], seeker: Agent) -> HidingLabels:
    rules, seed = views.rules, int(views.seeds[0])
    search = simulate_empty_search(views, None if views.placing[0] else ships, seeker, seed)
    # While other ships are afloat, being found costs nothing: the enemy has work anyway.
    looks = torch.as_tensor(search.first_looks - search.last_sinkings[:, None]).clamp(min=0)
    turns = torch.empty(len(views), 2 * rules.cells)
    for ship in np.unique(ships):
        rows = torch.as_tensor(ships == ship)
        turns[rows] = looks[rows][:, placement_cells(rules, rules.fleet[ship])].amin(2).float()
    allowed = rules.actions.destinations(views.action_masks)[np.arange(len(views)), ships]
    columns = views.observations, ships, allowed.reshape(len(views), -1), turns
    return HidingLabels(*map(torch.as_tensor, columns))
