"""The callback that writes rewards and labels into the buffer. Only it sees hidden ships."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback

from salvo_gym.engine.view import Views
from salvo_gym.envs.features import hit_counts
from salvo_gym.envs.vector import SalvoVectorEnv, games_of
from salvo_gym.players.seat import Seat
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE, RACES, WIN, RaceBuffer, as_returns
from salvo_gym.training.sb3.policy import RacePolicy
from salvo_gym.training.settings import Reward

_OPPONENT = 1


class _BetweenSteps(NamedTuple):
    """Every game, between two steps. The counts have the columns ATTACK and DEFENCE."""

    views: Views
    hits: NDArray[np.float32]  # (games, 2): those made and those taken, that no dodge has undone.
    turns: NDArray[np.int16]  # (games, 2): the learner's and the enemy's.


class _Endings(NamedTuple):
    """A row for each game that ended."""

    steps: NDArray[np.int64]  # Within the rollout.
    games: NDArray[np.int64]
    observations: NDArray[np.uint8]
    unfinished_races: NDArray[np.int64]  # The loser's: ATTACK or DEFENCE.


class Labeller(BaseCallback):
    """Rewards each of a game's two races apart, or gives both the one `reward`.

    The attack gets -1 for each of the learner's turns that hits nothing, and the defence +1 for
    each such turn of the enemy's. When a dodge undoes a hit, that hit's turn counts as wasted too.

    Attributes:
        ship_moves: The positions of this rollout in which the learner moved or placed a ship, with
            its actions.
    """

    def __init__(
        self, envs: SalvoVectorEnv, buffer: RaceBuffer, reward: Reward | None, teacher: Seat | None
    ) -> None:
        super().__init__()
        self._envs = envs
        self._buffer = buffer
        self._reward = reward
        self._teacher = teacher
        self.ship_moves: list[tuple[Views, NDArray[np.int64]]] = []
        self._endings: list[_Endings] = []

    def _on_rollout_start(self) -> None:
        self.ship_moves = []
        self._endings = []
        if self._teacher is not None:
            self._buffer.teacher = np.zeros(self._buffer.action_masks.shape, np.float32)
        self._before = self._between_steps()
        self._write_labels(step=0)

    def _on_step(self) -> bool:
        """The environments have taken the step, and the buffer is about to add it."""
        step = self._buffer.pos
        actions = self.locals["actions"]
        ended = np.flatnonzero(self.locals["dones"])
        moved_a_ship = np.flatnonzero(actions >= self._envs.rules.actions.attacks)
        if len(moved_a_ship):
            views = self._before.views.select(moved_a_ship)
            self.ship_moves.append((views, actions[moved_a_ship]))

        after = self._between_steps()
        self._write_rewards(step, after, ended)
        self._before = after
        if self._teacher is not None:
            self._teacher.leave(ended)
        if step + 1 < self._buffer.buffer_size:
            self._write_labels(step + 1)
        elif self._endings and self._reward is None:
            self._finish_races()
        return True

    def _between_steps(self) -> _BetweenSteps:
        views = self._envs.views()
        hits = hit_counts(views.observations, self._envs.channel_names)
        return _BetweenSteps(views, hits, games_of(self._envs).turns.copy())

    def _write_labels(self, step: int) -> None:
        ships = games_of(self._envs).occupied(_OPPONENT)
        self._buffer.ships[step] = ships.reshape(len(ships), -1)
        if self._teacher is not None:
            self._buffer.teacher[step] = teacher_chances(self._teacher, self._before.views)

    def _write_rewards(self, step: int, after: _BetweenSteps, ended: NDArray[np.int64]) -> None:
        game_rewards = self.locals["rewards"]  # (games,): the environment's own.
        rewards = self._buffer.rewards[step]  # (games, 3)
        hits = after.hits - self._before.hits
        turns = after.turns - self._before.turns

        if len(ended):
            # These have started again, so `after` shows their next games.
            infos = self.locals["infos"]
            last_observations = np.stack([infos[game]["terminal_observation"] for game in ended])
            last_hits = hit_counts(last_observations, self._envs.channel_names)
            hits[ended] = last_hits - self._before.hits[ended]
            turns[ended, ATTACK] = 1
            turns[ended, DEFENCE] = hits[ended, DEFENCE]
            has_won = (game_rewards[ended] > 0) | games_of(self._envs).solo
            rewards[ended, WIN] = has_won
            endings = _Endings(
                steps=np.full(len(ended), step),
                games=ended,
                observations=last_observations,
                unfinished_races=np.where(has_won, DEFENCE, ATTACK),
            )
            self._endings.append(endings)

        if self._reward is None:
            wasted_turns = turns - hits
            rewards[:, ATTACK] = -wasted_turns[:, ATTACK]
            rewards[:, DEFENCE] = wasted_turns[:, DEFENCE]
        else:
            hit_margin = hits[:, ATTACK] - hits[:, DEFENCE]
            one_reward = self._reward.game * game_rewards + self._reward.hits * hit_margin
            rewards[:, RACES] = one_reward[:, None]

    @torch.no_grad()
    def _finish_races(self) -> None:
        """A game's end cuts the loser's race short. The critic estimates the rest of its return."""
        columns = zip(*self._endings, strict=True)
        endings = _Endings._make(np.concatenate(column) for column in columns)
        races = endings.unfinished_races
        policy = self.model.policy
        assert isinstance(policy, RacePolicy)
        observations = torch.as_tensor(endings.observations, device=policy.device)
        values = as_returns(policy.predict_values(observations))  # (endings, 3)
        rest = values[np.arange(len(races)), races]
        self._buffer.rewards[endings.steps, endings.games, races] += self._buffer.gamma * rest


def teacher_chances(teacher: Seat, views: Views) -> NDArray[np.float32]:
    """Shape `(views, actions)`: its `action_probabilities`, or else 1 for its own move.

    An illegal action gets 0.
    """
    if hasattr(teacher.agent, "action_probabilities"):
        chances = np.asarray(teacher.agent.action_probabilities(views), np.float32)
    else:
        chances = np.zeros(views.action_masks.shape, np.float32)
        games = np.arange(len(views))
        actions = teacher.actions(views, games, overlaps=True)
        chances[games, actions] = 1
    return chances * views.action_masks
