"""The parts of a `TowerNetwork`: each turns planes into maps over the cells, and a summary."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

SUMMARY_SIZE = 64


class Tower(nn.Module):
    """Subclasses find the features; the maps start at zero, so a new policy has no favourites."""

    def __init__(self, features: int, outputs: int) -> None:
        super().__init__()
        self.head = nn.Linear(features, outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Maps of shape `(batch, maps, cells)`, and a summary of `(batch, SUMMARY_SIZE)`."""
        features, summary = self.features(planes)
        cells = planes.shape[2] * planes.shape[3]
        maps = self.head(features).reshape(planes.shape[0], cells, -1)
        return maps.transpose(1, 2), summary

    def features(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        raise NotImplementedError


class ConvTower(Tower):
    """Residual 3x3 convolutions. Half way up, a summary of the board is added to every cell."""

    def __init__(self, channels: int, maps: int, width: int, depth: int) -> None:
        super().__init__(width, maps)
        self.stem = nn.Conv2d(channels, width, 3, padding=1)
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(depth))
        self.broadcast = nn.Sequential(
            nn.Linear(width, SUMMARY_SIZE), nn.ReLU(), nn.Linear(SUMMARY_SIZE, width)
        )
        self.summarise = nn.Sequential(nn.Linear(width, SUMMARY_SIZE), nn.ReLU())

    def features(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        board = relu(self.stem(planes.contiguous(memory_format=torch.channels_last)))
        for index, layer in enumerate(self.layers):
            if index == len(self.layers) // 2:
                board = board + self.broadcast(_average(board))[:, :, None, None]
            board = board + relu(layer(board))
        return board.permute(0, 2, 3, 1), self.summarise(_average(board))


class DenseTower(Tower):
    """A multilayer perceptron with about as many weights, to compare with."""

    def __init__(self, channels: int, maps: int, width: int, depth: int, cells: int) -> None:
        hidden = 3 * width
        super().__init__(hidden, maps * cells)
        self.stem = nn.Linear(channels * cells, hidden)
        self.layers = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(depth))
        self.summarise = nn.Sequential(nn.Linear(hidden, SUMMARY_SIZE), nn.ReLU())

    def features(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        hidden = relu(self.stem(planes.flatten(1)))
        for layer in self.layers:
            hidden = hidden + relu(layer(hidden))
        return hidden, self.summarise(hidden)


def _average(board: Tensor) -> Tensor:
    # Summing in the order of memory keeps the gradient channels-last, which is much faster.
    return board.permute(0, 2, 3, 1).sum((1, 2)) / (board.shape[2] * board.shape[3])
