"""The layer of the option `neighbours`, for the checkpoints of format 2 that have it.

It helps a seeker to tell a pocket between wrecks from a gap that its pings have left. Newer
networks get that from `description.py`.
"""

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.board import BoardReader, CellLinear

_WINDOW_CELLS = 9


class Neighbourhood(nn.Module):
    """Adds to each cell's features a learned summary of the 3x3 around it."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.gather = CellLinear(width, channels)
        self.spread = CellLinear(channels, width, zeroed=True)

    def forward(self, features: Tensor, board: BoardReader) -> Tensor:
        nearby = board.geometry.window_sums(self.gather(features)).flatten(1)
        weights = self.spread.weight / _WINDOW_CELLS
        return torch.addmm(features.flatten(1), weights, nearby).view_as(features)
