"""The native vector environments behind `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from salvo_gym.engine.actions import check_actions
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import MAX_GAMES, Games
from salvo_gym.engine.native.threads import MAX_THREADS
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, following_seeds
from salvo_gym.engine.view import Views
from salvo_gym.envs.display import RENDER_FPS
from salvo_gym.envs.duels import DuelEnv
from salvo_gym.envs.settings import observation_space, read_openings, read_settings
from salvo_gym.players.scripted.seats import StepArrays
from salvo_gym.players.scripted.stepping import AGENT, NEXT_GAME, SKIP, WAIT


class SalvoVectorEnv(DuelEnv, VectorEnv[Any, Any, Any]):
    """Many `SalvoEnv` games in one native call: the same games as `SyncVectorEnv` gives.

    Info has `action_mask` and `illegal_action`, but no events.

    Args:
        num_envs: The number of games.
        autoreset_mode: An `AutoresetMode`, or its name.
        num_threads: Threads that share each step. The games don't depend on it.
        max_episode_steps: Truncates each episode at that many steps, as `TimeLimit` does.
        keywords: Those of `SalvoEnv`. With `events=False`, `final_obs` is one numeric array.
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
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        threads = whole_number("num_threads", num_threads, 1, MAX_THREADS)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        settings = read_settings(keywords, solo=self._solo)
        if settings.render_mode == "human":
            raise ValueError("A vector environment renders as 'ansi' or 'rgb_array' only.")
        self._set_up(settings, self.num_envs, threads)
        self.single_observation_space = observation_space(self.rules)
        self.single_action_space = gym.spaces.Discrete(self.rules.action_count)
        self.observation_space = _batched_observation_space(self.rules, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._step_limit = _step_limit(max_episode_steps)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._buffers: tuple[NDArray[np.uint8], NDArray[np.int8]] | None = None
        self._ended = np.zeros(self.num_envs, np.bool_)
        self._every_game = np.ones(self.num_envs, np.bool_)
        self._has_started = False
        self._has_seeds = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start every game, or those in `options["reset_mask"]`. Game `i` gets `seed + i`."""
        options = dict(options or {})
        chosen = self._reset_mask(options.pop("reset_mask", None))
        openings = read_openings(options, self._settings, self.num_envs)
        seeds = self._seeds(seed)
        indices = np.flatnonzero(chosen)
        self._has_started = False
        self._has_seeds = True
        self._generator = self.np_random
        self._duels.deal(indices, seeds[indices], openings)
        commands = np.full(self.num_envs, WAIT)
        arrays = self._advance(self._arrays(commands))
        self._ended = self._ended & ~chosen
        self._steps = np.where(chosen, 0, self._steps)
        illegal = np.zeros(self.num_envs, np.bool_)
        return arrays.observations, _info(arrays.masks, illegal, self._every_game)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._require_games()
        commands = check_actions(actions, len(self._ended), self.rules.action_count, ~self._ended)
        if self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any():
            raise ResetNeeded("Some games are over: reset them with options={'reset_mask': ...}.")
        commands[self._ended] = NEXT_GAME
        if self._settings.raises_on_illegal:
            self._duels.refuse_illegal(commands)
        arrays = self._advance(self._arrays(commands))

        rewards = arrays.outcomes["reward"].copy()
        terminated = arrays.outcomes["terminated"].copy()
        truncated = arrays.outcomes["truncated"].copy()
        illegal = arrays.outcomes["illegal"].copy()
        # The step that restarts a game reports no ending. Should the opponent have won on its
        # opening turn, the agent's first step says so.
        rewards[self._ended] = 0
        terminated[self._ended] = False
        if self._step_limit:
            self._steps = np.where(self._ended, 0, self._steps + 1)
            truncated |= self._steps >= self._step_limit
        if np.count_nonzero(illegal):
            self._reminder.warn()
        info = _info(arrays.masks, illegal, self._every_game)
        self._ended = terminated | truncated
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            self._restart_at_once(arrays, info)
        return arrays.observations, rewards, terminated, truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions as bool, with a row for each game."""
        return self.views().action_masks

    def views(self) -> Views:
        """What the agent knows in each game, in the form that `act_batch` takes."""
        self._require_games()
        return self._duels.games.views(AGENT)

    def write_into(self, observations: NDArray[np.uint8], masks: NDArray[np.int8]) -> None:
        """From now on, overwrite and return these arrays instead of making new ones."""
        self._check_buffers(observations, masks)
        self._buffers = observations, masks

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        self._require_games()
        games = (Game.of(self._duels.games, game) for game in range(self.num_envs))
        return tuple(self._display.render(game) for game in games)

    def close_extras(self, **_keywords: Any) -> None:
        if hasattr(self, "_duels"):  # Gymnasium also closes an environment that was refused.
            self._display.close()
            self._duels.close()

    def _arrays(self, commands: NDArray[np.int64]) -> StepArrays:
        arrays = StepArrays.new(self._duels.games, commands)
        if self._buffers is None:
            return arrays
        self._check_buffers(*self._buffers)  # They are the caller's, who may have resized them.
        observations, masks = self._buffers
        return arrays._replace(observations=observations, masks=masks)

    def _check_buffers(self, observations: object, masks: object) -> None:
        count = len(self._duels.games)
        _check_buffer(observations, (count, *observation_shape(self.rules)), "uint8")
        _check_buffer(masks, (count, self.rules.action_count), "int8")

    def _advance(self, arrays: StepArrays) -> StepArrays:
        self._has_started = False  # If the opponent raises, the games can't go on.
        self._duels.advance(arrays)
        self._has_started = True
        return arrays

    def _restart_at_once(self, arrays: StepArrays, info: dict[str, Any]) -> None:
        """Start the games that have ended anew, and move their last results into `final_*`."""
        ended = self._ended
        final_masks = np.zeros(arrays.masks.shape, np.int8)
        final_masks[ended] = arrays.masks[ended]
        final_info = _info(final_masks, info["illegal_action"] & ended, ended)
        info.update(final_obs=self._final_observations(arrays), _final_obs=ended.copy())
        info.update(final_info=final_info, _final_info=ended.copy())
        info["illegal_action"] &= ~ended
        self._advance(arrays._replace(commands=np.where(ended, NEXT_GAME, SKIP)))
        self._steps = np.where(ended, 0, self._steps)
        self._ended = np.zeros_like(ended)

    def _final_observations(self, arrays: StepArrays) -> NDArray[Any]:
        if self._settings.tells_events:  # Gymnasium's form: an array of objects.
            final = np.full(self.num_envs, None, object)
        else:
            final = np.zeros_like(arrays.observations)
        for game in np.flatnonzero(self._ended):
            final[game] = arrays.observations[game].copy()
        return final

    def _seeds(self, seed: Any) -> NDArray[np.uint64]:
        """Each game's seed: the one given, or else the one that follows its last."""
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
        if self._has_seeds and not self._has_new_generator(self._np_random):
            seeds = following_seeds(self._duels.games.seeds)
        else:
            seeds = self.np_random.integers(2**62, size=self.num_envs).astype(np.uint64)
        for game, one in enumerate(given):
            if one is not None:
                seeds[game] = check_seed(one)
        return seeds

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


def games_of(envs: SalvoVectorEnv) -> Games:
    """The live games, hidden ships included, from which training takes its labels."""
    return envs._duels.games  # noqa: SLF001


def _check_buffer(array: object, shape: tuple[int, ...], dtype: str) -> None:
    is_writable = isinstance(array, np.ndarray) and array.flags.carray
    fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype
    if not (is_writable and fits):
        raise ValueError(f"Expected a writable, contiguous {dtype} array of shape {shape}.")


def _step_limit(steps: int | None) -> int | None:
    if steps is None or steps == -1:  # Gymnasium's way to ask for no limit.
        return None
    return whole_number("max_episode_steps", steps, 1, 2**62)


def _info(masks: Any, illegal: Any, present: Any) -> dict[str, Any]:
    """In Gymnasium's form, where `_key` tells which games have `key`."""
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


def _batched_observation_space(rules: Rules, size: int) -> gym.spaces.Space[Any]:
    """`batch_space` would store four arrays of bounds, each as large as a batch of observations."""
    space = observation_space(rules)
    shape = (size, *observation_shape(rules))
    vars(space)["_shape"] = shape
    for bound in ("low", "high", "bounded_below", "bounded_above"):
        setattr(space, bound, np.broadcast_to(getattr(space, bound), shape))
    return space
