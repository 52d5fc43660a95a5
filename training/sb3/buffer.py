"""A rollout buffer with a return for each race, and room for the dense losses' labels."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from scipy.special import expit
from torch import Tensor

# The columns of rewards, values, advantages and returns.
ATTACK, DEFENCE, WIN = range(3)


class Steps(NamedTuple):
    """A row for each step of each game."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor  # A column for each of `Factors`.
    advantages: Tensor
    returns: Tensor
    ships: Tensor  # Where the enemy's ships truly lie.
    teacher: Tensor  # The teacher's chance of each action; without a teacher, no columns.
    weights: Tensor  # How many steps this one stands for.

    def select(self, rows: Tensor) -> "Steps":
        return Steps(*(column[rows] for column in self))


class RaceBuffer(MaskableRolloutBuffer):
    """`Labeller` writes the rewards and the labels; MaskablePPO adds the rest."""

    def reset(self) -> None:
        def zeros(*shape: int, dtype: type = np.float32) -> NDArray[np.float32]:
            return np.zeros((self.buffer_size, self.n_envs, *shape), dtype)

        _, rows, cols = self.obs_shape
        self.observations = zeros(*self.obs_shape, dtype=np.uint8)
        self.action_masks = zeros(int(self.action_space.n), dtype=np.bool_)  # type: ignore[attr-defined]
        self.actions, self.episode_starts = zeros(dtype=np.int64), zeros()
        self.log_probs, self.values, self.rewards, self.advantages = (zeros(3) for _ in range(4))
        self.ships, self.teacher = zeros(rows * cols, dtype=np.bool_), zeros(0)
        self.pos, self.full = 0, False

    def add(  # type: ignore[override]
        self,
        observations: NDArray[np.uint8],
        actions: NDArray[np.int64],
        _rewards: NDArray[np.float32],
        episode_starts: NDArray[np.bool_],
        values: Tensor,
        log_probs: Tensor,
        action_masks: NDArray[np.bool_],
    ) -> None:
        step = self.pos
        self.observations[step], self.action_masks[step] = observations, action_masks
        self.actions[step], self.episode_starts[step] = actions[:, 0], episode_starts
        self.values[step], self.log_probs[step] = as_returns(values), log_probs.cpu().numpy()
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def compute_returns_and_advantage(self, last_values: Tensor, dones: NDArray[np.bool_]) -> None:
        """Generalised advantage estimation. The chance of winning is never discounted."""
        gamma = np.array([self.gamma, self.gamma, 1], np.float32)
        decay = gamma * np.array([self.gae_lambda, self.gae_lambda, 1], np.float32)
        following, has_ended = as_returns(last_values), dones.astype(np.float32)
        advantage = np.zeros_like(following)
        for step in reversed(range(self.buffer_size)):
            goes_on = 1 - has_ended[:, None]
            surprise = self.rewards[step] + goes_on * gamma * following - self.values[step]
            self.advantages[step] = advantage = surprise + goes_on * decay * advantage
            following, has_ended = self.values[step], self.episode_starts[step]
        self.returns = self.advantages + self.values

    def steps(self) -> Steps:
        columns = (
            *(self.observations, self.action_masks, self.actions, self.log_probs),
            *(self.advantages, self.returns, self.ships, self.teacher),
            np.ones_like(self.episode_starts),
        )
        return Steps(*(torch.as_tensor(each, device=self.device).flatten(0, 1) for each in columns))


def as_returns(values: Tensor) -> NDArray[np.float32]:
    """A policy's values, with the logit of winning as a chance."""
    returns = values.cpu().numpy().copy()
    returns[:, WIN] = expit(returns[:, WIN])
    return returns
