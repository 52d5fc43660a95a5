"""A plain convolutional extractor, for any algorithm of Stable-Baselines3.

The models that users save with it name this module.
"""

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from salvo_gym.agents.neural.towers import SUMMARY_SIZE, ConvTower


class BoardExtractor(BaseFeaturesExtractor):
    """Convolutions that keep the grid, for any algorithm: the stock `CnnPolicy` needs 36x36.

    The features are `maps` numbers for each cell, and a summary of the board.
    """

    def __init__(
        self, observation_space: spaces.Box, width: int = 32, depth: int = 4, maps: int = 4
    ) -> None:
        if not isinstance(observation_space, spaces.Box) or len(observation_space.shape) != 3:
            raise ValueError(
                "BoardExtractor takes a Box of shape (channels, rows, cols), "
                f"not {observation_space}."
            )
        channels, rows, cols = observation_space.shape
        super().__init__(observation_space, maps * rows * cols + SUMMARY_SIZE)
        self.tower = ConvTower(channels, maps, width, depth)
        self.tower.head.reset_parameters()  # A tower's head starts at 0, which suits only logits.

    def forward(self, observations: Tensor) -> Tensor:
        maps, summary = self.tower(observations)
        return torch.cat([maps.flatten(1), summary], 1)
