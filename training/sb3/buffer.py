"""A rollout buffer with a return for each race, and room for the dense losses' labels."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from scipy.special import expit
from torch import Tensor

from salvo_gym.agents.neural.distribution import Factors

# The columns of rewards, values, advantages and returns.
ATTACK = 0  # The learner's race, in turns. Fewer turns give a higher return.
DEFENCE = 1  # The enemy's race, in turns. More turns give a higher return.
WIN = 2  # The chance of winning, which no move is trained on.
RACES = slice(ATTACK, DEFENCE + 1)
_COLUMNS = 3


class Steps(NamedTuple):
    """A row for each step of each game."""

    observations: Tensor  # (steps, channels, rows, cols)
    masks: Tensor  # (steps, actions)
    actions: Tensor  # (steps,)
    log_probs: Tensor  # (steps, 3): a column for each of `Factors`.
    advantages: Tensor  # (steps, 3): ATTACK, DEFENCE and WIN.
    returns: Tensor  # (steps, 3), likewise.
    ships: Tensor  # (steps, cells): where the enemy's ships truly lie.
    teacher: Tensor  # (steps, actions): the teacher's chances. Without one, (steps, 0).
    weights: Tensor  # (steps,): how many steps this one stands for, once others are dropped.

    def select(self, rows: Tensor) -> "Steps":
        return Steps(*(column[rows] for column in self))


class RaceBuffer(MaskableRolloutBuffer):
    """`Labeller` writes the rewards and the labels; MaskablePPO adds the rest.

    Each array has the shape `(steps, games, ...)`.
    """

    def reset(self) -> None:
        _, rows, cols = self.obs_shape
        action_count = int(self.action_space.n)  # type: ignore[attr-defined]
        self.observations = self._zeros(*self.obs_shape, dtype=np.uint8)
        self.action_masks = self._zeros(action_count, dtype=np.bool_)
        self.actions = self._zeros(dtype=np.int64)
        self.episode_starts = self._zeros()
        self.log_probs = self._zeros(len(Factors._fields))
        self.values = self._zeros(_COLUMNS)
        self.rewards = self._zeros(_COLUMNS)
        self.advantages = self._zeros(_COLUMNS)
        self.ships = self._zeros(rows * cols, dtype=np.bool_)
        self.teacher = self._zeros(0)
        self.pos = 0
        self.full = False

    def _zeros(self, *shape: int, dtype: type = np.float32) -> NDArray[Any]:
        return np.zeros((self.buffer_size, self.n_envs, *shape), dtype)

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
        self.observations[step] = observations
        self.action_masks[step] = action_masks
        self.actions[step] = actions.flatten()
        self.episode_starts[step] = episode_starts
        self.values[step] = as_returns(values)
        self.log_probs[step] = log_probs.cpu().numpy()
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def compute_returns_and_advantage(self, last_values: Tensor, dones: NDArray[np.bool_]) -> None:
        """Generalised advantage estimation. For the chance of winning, gamma and lambda are 1."""
        gamma = np.ones(_COLUMNS, np.float32)
        gamma[RACES] = self.gamma
        gae_lambda = np.ones(_COLUMNS, np.float32)
        gae_lambda[RACES] = self.gae_lambda

        next_values = as_returns(last_values)  # (games, 3)
        next_advantages = np.zeros_like(next_values)
        has_ended = dones.astype(np.float32)
        for step in reversed(range(self.buffer_size)):
            discount = (1 - has_ended[:, None]) * gamma
            delta = self.rewards[step] + discount * next_values - self.values[step]
            self.advantages[step] = delta + discount * gae_lambda * next_advantages
            next_values = self.values[step]
            next_advantages = self.advantages[step]
            has_ended = self.episode_starts[step]
        self.returns = self.advantages + self.values

    def steps(self) -> Steps:
        return Steps(
            observations=self._flattened(self.observations),
            masks=self._flattened(self.action_masks),
            actions=self._flattened(self.actions),
            log_probs=self._flattened(self.log_probs),
            advantages=self._flattened(self.advantages),
            returns=self._flattened(self.returns),
            ships=self._flattened(self.ships),
            teacher=self._flattened(self.teacher),
            weights=self._flattened(np.ones_like(self.episode_starts)),
        )

    def _flattened(self, array: NDArray[Any]) -> Tensor:
        """From `(steps, games, ...)` to `(steps * games, ...)`."""
        return torch.as_tensor(array, device=self.device).flatten(0, 1)


def as_returns(values: Tensor) -> NDArray[np.float32]:
    """A policy's values, with the logit of winning turned into a chance."""
    returns = values.cpu().numpy().copy()
    returns[:, WIN] = expit(returns[:, WIN])
    return returns
