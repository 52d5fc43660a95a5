"""The native vector environments behind `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from salvo_gym.engine.batch import Batch, check_actions
from salvo_gym.engine.channels import channel_names, observation_shape
from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.game import game_in
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import Views
from salvo_gym.envs.display import RENDER_FPS, Display
from salvo_gym.envs.duels import Duels
from salvo_gym.envs.settings import observation_space, read_opening, read_settings
from salvo_gym.envs.stepping import CATCH_UP, SKIP, START, START_NEXT
from salvo_gym.envs.threads import MAX_THREADS
from salvo_gym.players.agent import learns

MAX_ENVS = 2**20

Buffers = tuple[NDArray[np.uint8], NDArray[np.int8]]


class SalvoVectorEnv(VectorEnv[Any, Any, Any]):
    """Many `SalvoEnv` games in one native call: the same games as `SyncVectorEnv` gives.

    Info has `action_mask` and `illegal_action`, but no events.

    Args:
        num_envs: The number of games.
        autoreset_mode: An `AutoresetMode`, or its name.
        num_threads: Threads that share each step. The games don't depend on it.
        keywords: Those of `SalvoEnv`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _solo: ClassVar[bool] = False

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        **keywords: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        threads = whole_number("num_threads", num_threads, 1, MAX_THREADS)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        settings = read_settings(keywords, solo=self._solo)
        if settings.render_mode == "human":
            raise ValueError("A vector environment renders as 'ansi' or 'rgb_array' only.")
        if learns(settings.opponent) and self.num_envs > 1:
            raise ValueError(
                "This opponent follows one game at a time, so each environment needs its own: "
                "give it by name to gym.make_vec with vectorization_mode='sync', or to gym.make."
            )
        self.rules = settings.rules
        self.render_mode = settings.render_mode
        self.channel_names = channel_names(self.rules)
        self.single_observation_space = observation_space(self.rules)
        self.single_action_space = gym.spaces.Discrete(self.rules.action_count)
        self.observation_space = _batched_observation_space(self.rules, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._duels = Duels(settings, self.num_envs, threads=threads)
        self._display = Display(settings.render_mode, settings.reveal)
        self._shapes = (
            (self.num_envs, *observation_shape(self.rules)),
            (self.num_envs, self.rules.action_count),
        )
        self._buffers: Buffers | None = None
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._every_game = np.ones(self.num_envs, np.bool_)
        self._has_started = self._has_seeds = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start every game, or those in `options["reset_mask"]`. Game `i` gets `seed + i`."""
        options = dict(options or {})
        chosen = self._reset_mask(options.pop("reset_mask", None))
        opening = read_opening(options, self._duels.settings)
        commands = np.where(chosen, START_NEXT, CATCH_UP)
        for game, game_seed in enumerate(self._seeds(seed)):
            if chosen[game] and game_seed is not None:
                self._duels.batch.states["seed"][game] = game_seed
                commands[game] = START
        self._has_seeds = True
        observations, masks = self._outputs()
        self._advance(commands, observations, masks, opening)
        self._ended = self._ended & ~chosen
        return observations, _info(
            masks, self._duels.outcomes["illegal"] & chosen, self._every_game
        )

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._require_games()
        commands = check_actions(actions, self.num_envs, self.rules.action_count)
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded("Some games are over: reset them with options={'reset_mask': ...}.")
        commands[self._ended] = START_NEXT
        if self._duels.settings.raises_on_illegal:
            self._duels.refuse_illegal(commands)
        observations, masks = self._outputs()
        self._advance(commands, observations, masks)

        outcomes = self._duels.outcomes
        rewards = outcomes["reward"].copy()
        terminated, truncated = outcomes["terminated"].copy(), outcomes["truncated"].copy()
        info = _info(masks, outcomes["illegal"].copy(), self._every_game)
        if np.count_nonzero(info["illegal_action"]):
            self._duels.reminder.warn()
        self._ended = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            self._restart_at_once(observations, info)
        return observations, rewards, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions as bool, with a row for each game."""
        return self.views().action_masks

    def views(self) -> Views:
        """What the agent knows in each game, in the form that `act_batch` takes."""
        self._require_games()
        return self._duels.views()

    def write_into(self, observations: NDArray[np.uint8], masks: NDArray[np.int8]) -> None:
        """From now on, overwrite and return these arrays instead of making new ones."""
        for array, shape, dtype in zip(
            (observations, masks), self._shapes, ("uint8", "int8"), strict=True
        ):
            fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype
            if not fits or not array.flags.c_contiguous or not array.flags.writeable:
                raise ValueError(f"Expected a writable, contiguous {dtype} array of shape {shape}.")
        self._buffers = observations, masks

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        self._require_games()
        games = (game_in(self._duels.batch, game) for game in range(self.num_envs))
        return tuple(self._display.render(game) for game in games)

    def close_extras(self, **_keywords: Any) -> None:
        if hasattr(self, "_display"):  # Gymnasium also closes an environment that was refused.
            self._display.close()
            self._duels.close()

    def _outputs(self) -> Buffers:
        return self._buffers or (
            np.empty(self._shapes[0], np.uint8),
            np.empty(self._shapes[1], np.int8),
        )

    def _advance(self, commands: Any, observations: Any, masks: Any, opening: Any = None) -> None:
        self._has_started = False  # If the opponent raises, the games can't go on.
        self._duels.advance(commands, observations.reshape(self.num_envs, -1), masks, opening)
        self._has_started = True

    def _restart_at_once(self, observations: Any, info: dict[str, Any]) -> None:
        ended, masks = self._ended, info["action_mask"]
        final_observations = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(ended):
            final_observations[game] = observations[game].copy()
        final_masks = np.zeros(masks.shape, np.int8)
        final_masks[ended] = masks[ended]
        final_info = _info(final_masks, info["illegal_action"] & ended, ended)
        info.update(final_obs=final_observations, _final_obs=ended.copy())
        info.update(final_info=final_info, _final_info=ended.copy())
        info["illegal_action"] &= ~ended
        self._advance(np.where(ended, START_NEXT, SKIP), observations, masks)
        self._ended = np.zeros(self.num_envs, np.bool_)

    def _seeds(self, seed: Any) -> list[int | None]:
        if np.ndim(seed) > 0:
            if len(seed) != self.num_envs:
                raise ValueError(f"Expected one seed, or {self.num_envs}, not {len(seed)}.")
            given = list(seed)
        elif seed is None:
            given = [None] * self.num_envs
        else:
            base = check_seed(seed)
            super().reset(seed=base)
            given = [base + game for game in range(self.num_envs)]
        if not self._has_seeds:
            drawn = self.np_random.integers(2**62, size=self.num_envs).tolist()
            given = [new if old is None else old for old, new in zip(given, drawn, strict=True)]
        return [None if one is None else check_seed(one) for one in given]

    def _reset_mask(self, mask: Any) -> NDArray[np.bool_]:
        if mask is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise ValueError(f"reset_mask must be an array of {self.num_envs} bools.")
        if not chosen.all():
            self._require_games()
        return chosen

    def _require_games(self) -> None:
        if not self._has_started:
            raise ResetNeeded("There are no games yet: call reset() first.")


class SalvoSoloVectorEnv(SalvoVectorEnv):
    """Many `SalvoSoloEnv` games in one native call."""

    _solo = True


def batch_of(envs: SalvoVectorEnv) -> Batch:
    """The live games, hidden ships included, from which training takes its labels."""
    return envs._duels.batch


def _info(masks: Any, illegal: Any, present: Any) -> dict[str, Any]:
    return {
        "action_mask": masks,
        "_action_mask": present.copy(),
        "illegal_action": illegal,
        "_illegal_action": present.copy(),
    }


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value):
            return known
    raise unknown("autoreset_mode", mode, (known.value for known in AutoresetMode))


def _batched_observation_space(rules: Any, size: int) -> gym.spaces.Space[Any]:
    """`batch_space` would store four arrays of bounds, each as large as a batch of observations."""
    space = observation_space(rules)
    space._shape = (size, *observation_shape(rules))
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), space._shape))
    return space
