"""What the options `neighbours` and `surveys` need, for the checkpoints of format 2 that have them.

Both help a seeker to tell a pocket between wrecks from a gap that its pings have left, as
`description.py` now does.
"""

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.board import Board, CellLinear, Waters, mix
from salvo_gym.agents.neural.network import IMPOSSIBLE

_WINDOW_CELLS = 9


class Neighbourhood(nn.Module):
    """Tells each cell of the 3x3 around it."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.gather = CellLinear(width, channels)
        self.spread = CellLinear(channels, width, zeroed=True)

    def forward(self, features: Tensor, board: Board) -> Tensor:
        nearby = board.geometry.window_sums(self.gather(features)).flatten(1)
        weights = self.spread.weight / _WINDOW_CELLS
        return torch.addmm(features.flatten(1), weights, nearby).view_as(features)


def before_pings(board: Board, channels: Tensor, waters: Waters) -> Waters:
    """The enemy's waters, with the placements that only pings have ruled out."""
    _, struck, _, spent = mix(board.enemy_cells, channels)
    barred = board.barred(spent, struck)
    counts = board.enemy_counts @ channels[:, 0] * (1 - barred.amin(1))
    return waters._replace(counts=counts, barred=barred * IMPOSSIBLE)
