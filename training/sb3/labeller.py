"""The callback that writes rewards and labels into the buffer. Only it sees hidden ships."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback

from salvo_gym.engine.view import Views
from salvo_gym.envs.shaping import hit_counts
from salvo_gym.envs.vector import SalvoVectorEnv, games_of
from salvo_gym.players.seat import Seat
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE, WIN, RaceBuffer, as_returns
from salvo_gym.training.sb3.policy import RacePolicy
from salvo_gym.training.settings import Reward

_OPPONENT = 1


class _Position(NamedTuple):
    """Every game, just before a step."""

    views: Views
    hits: NDArray[np.float32]
    turns: NDArray[np.int16]


class _Endings(NamedTuple):
    """The games that one step ended."""

    step: int
    games: NDArray[np.int64]
    observations: NDArray[np.uint8]
    unfinished_races: NDArray[np.int64]


class Labeller(BaseCallback):
    """Also gathers `movers`: the positions of this rollout in which the learner moved a ship.

    The game is two races. The attack pays 1 for each of its turns, the defence earns 1 for each
    of the enemy's, and a hit gives that turn back for as long as it stands. With `reward`, both
    get that one reward instead.
    """

    def __init__(
        self, envs: SalvoVectorEnv, buffer: RaceBuffer, reward: Reward | None, teacher: Seat | None
    ) -> None:
        super().__init__()
        self._envs = envs
        self._buffer = buffer
        self._reward = reward
        self._teacher = teacher
        self.movers: list[tuple[Views, NDArray[np.int64]]] = []
        self._endings: list[_Endings] = []

    def _on_rollout_start(self) -> None:
        self.movers, self._endings = [], []
        if self._teacher is not None:
            self._buffer.teacher = np.zeros(self._buffer.action_masks.shape, np.float32)
        self._before = self._position()
        self._label(0)

    def _on_step(self) -> bool:
        step, actions = self._buffer.pos, self.locals["actions"]
        if len(moved := np.flatnonzero(actions >= self._envs.rules.actions.attacks)):
            self.movers.append((self._before.views.select(moved), actions[moved]))
        after = self._position()
        self._write_rewards(step, after)
        self._before = after
        if self._teacher is not None:
            self._teacher.leave(np.flatnonzero(self.locals["dones"]))
        if step + 1 < self._buffer.buffer_size:
            self._label(step + 1)
        elif self._endings and self._reward is None:
            self._finish_races()
        return True

    def _position(self) -> _Position:
        views = self._envs.views()
        hits = hit_counts(views.observations, self._envs.channel_names)
        return _Position(views, hits, games_of(self._envs).turns.copy())

    def _label(self, step: int) -> None:
        ships = games_of(self._envs).occupied(_OPPONENT)
        self._buffer.ships[step] = ships.reshape(len(ships), -1)
        if self._teacher is not None:
            self._buffer.teacher[step] = teacher_chances(self._teacher, self._before.views)

    def _write_rewards(self, step: int, after: _Position) -> None:
        results, ended = self.locals["rewards"], np.flatnonzero(self.locals["dones"])
        hits, turns = after.hits - self._before.hits, after.turns - self._before.turns
        rewards = self._buffer.rewards[step]
        if len(ended):  # These have started again, so `after` is of their next games.
            last = np.stack([self.locals["infos"][game]["terminal_observation"] for game in ended])
            hits[ended] = hit_counts(last, self._envs.channel_names) - self._before.hits[ended]
            turns[ended, ATTACK], turns[ended, DEFENCE] = 1, hits[ended, DEFENCE]
            has_won = (results[ended] > 0) | games_of(self._envs).solo
            rewards[ended, WIN] = has_won
            self._endings.append(_Endings(step, ended, last, np.where(has_won, DEFENCE, ATTACK)))
        if self._reward is None:
            rewards[:, :WIN] = (hits - turns) * [1, -1]
        else:
            margin = hits[:, ATTACK] - hits[:, DEFENCE]
            rewards[:, :WIN] = (self._reward.game * results + self._reward.hits * margin)[:, None]

    @torch.no_grad()
    def _finish_races(self) -> None:
        """A game's end cuts one race short. The critic's estimate stands for the rest of it."""
        _, games, observations, races = zip(*self._endings, strict=True)
        steps = np.concatenate([np.full(len(each.games), each.step) for each in self._endings])
        policy, race = self.model.policy, np.concatenate(races)
        assert isinstance(policy, RacePolicy)
        last = torch.as_tensor(np.concatenate(observations), device=policy.device)
        rest = as_returns(policy.predict_values(last))[np.arange(len(race)), race]
        self._buffer.rewards[steps, np.concatenate(games), race] += self._buffer.gamma * rest


def teacher_chances(teacher: Seat, views: Views) -> NDArray[np.float32]:
    """Its `action_probabilities`, or else its own move; with no weight on an illegal action."""
    if hasattr(teacher.agent, "action_probabilities"):
        chances = np.asarray(teacher.agent.action_probabilities(views), np.float32)
    else:
        chances = np.zeros(views.action_masks.shape, np.float32)
        games = np.arange(len(views))
        chances[games, teacher.actions(views, games, overlaps=True)] = 1
    return chances * views.action_masks
