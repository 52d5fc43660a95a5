"""Shapes rewards, and keeps each step's training labels apart from the observation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from salvo_gym.envs.shaping import hit_margin
from salvo_gym.envs.vector import games_of
from salvo_gym.players.agent import Agent, choose_actions
from salvo_gym.players.scripted.stepping import OPPONENT
from salvo_gym.training.recipe import Reward
from salvo_gym.training.vec_env import SalvoVecEnv


class Labels(NamedTuple):
    """For each game at one step, or with a leading axis of steps."""

    ships: NDArray[np.bool_]  # Where the enemy's ships truly lie.
    advice: NDArray[np.int64]  # The teacher's action, while there is a teacher.
    results: NDArray[np.float32]  # The game's own reward for the step.


class LabelledEnv(VecEnvWrapper):
    def __init__(self, games: SalvoVecEnv, reward: Reward) -> None:
        super().__init__(games)
        self.teacher: Agent | None = None
        self._envs = games.envs
        self._reward = reward
        self._labels: list[Labels] = []
        self._margins: NDArray[np.float32] = np.zeros(self.num_envs, np.float32)

    def reset(self) -> NDArray[np.uint8]:
        observations = np.asarray(self.venv.reset())
        self._margins = hit_margin(observations, self._envs.channel_names)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        ships = games_of(self._envs).occupied(OPPONENT).reshape(self.num_envs, -1)
        advice = np.zeros(self.num_envs, np.int64)
        if self.teacher is not None:
            advice = choose_actions(self.teacher, self._envs.views())
        observations, results, dones, infos = self.venv.step_wait()
        self._labels.append(Labels(ships, advice, results))

        rewards = self._reward.game * results
        if self._reward.hits:
            margins = hit_margin(np.asarray(observations), self._envs.channel_names)
            reached = margins.copy()
            if dones.any():
                endings = [infos[game]["terminal_observation"] for game in np.flatnonzero(dones)]
                reached[dones] = hit_margin(np.stack(endings), self._envs.channel_names)
            rewards += self._reward.hits * (reached - self._margins)
            self._margins = margins
        return observations, rewards, dones, infos

    def take_labels(self) -> Labels:
        """The labels of every step since the last call."""
        steps, self._labels = self._labels, []
        return Labels(*(np.stack(column) for column in zip(*steps, strict=True)))
