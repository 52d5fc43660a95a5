"""The wrappers that a model trained under, copied onto a stand-in that shows them views.

`save_model` pickles an `Observer`, so stored models depend on the names of this module, of its
classes and of their attributes.
"""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import NDArray
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.running_mean_std import RunningMeanStd

from salvo_gym import envs
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.envs.wrappers import Env, Info, Step, latest_events

# These change nothing that a model sees. SB3's `predict` transposes images by itself.
_UNSEEN = (
    Monitor,
    envs.ShapedReward,
    gym.RewardWrapper,
    wrappers.NormalizeReward,
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.RenderCollection,
    vec_env.VecMonitor,
    vec_env.VecCheckNan,
    vec_env.VecVideoRecorder,
    vec_env.VecTransposeImage,
)
# These carry nothing from one step to the next. Any other wrapper may.
_MEMORYLESS = (
    envs.ChannelsLast,
    envs.CompactObservation,
    envs.DensityChannel,
    envs.LastResultOnly,
    envs.MaskInObservation,
    wrappers.TransformObservation,
    wrappers.NormalizeObservation,
    ActionMasker,
)


class Observer:
    """Turns one game's views into what the wrappers of `env` would have shown at each.

    Attributes:
        takes: The observation space inside the wrappers.
        gives: The one outside them.
        is_bare: Whether no wrapper changes what a model sees.
        remembers: Whether a wrapper may carry something from one step to the next.
        normalizes: Whether one of them is a `VecNormalize` of observations.
    """

    def __init__(self, env: Env | vec_env.VecEnv) -> None:
        self._stand_in = _StandIn()
        self._env = _copy_onto(self._stand_in, env)
        self.takes = self._stand_in.observation_space
        self.gives = self._env.observation_space
        kinds = [type(wrapper) for wrapper in _wrappers(self._env)]
        self.is_bare = not kinds
        self.remembers = not all(issubclass(kind, (_Normalize, *_MEMORYLESS)) for kind in kinds)
        self.normalizes = _Normalize in kinds

    def fork(self) -> Self:
        """An observer that goes on from here, and leaves this one as it is."""
        if not self.remembers:
            return self
        shared: list[object] = []  # What never changes needn't be copied.
        for layer in (*_wrappers(self._env), self._stand_in):
            shared += [layer.observation_space, layer.action_space]
            if isinstance(layer, _Normalize):
                shared.append(layer.statistics)
        return copy.deepcopy(self, memo={id(part): part for part in shared})

    def observe(self, view: View, last_action: int | None) -> tuple[Any, NDArray[np.bool_]]:
        """The observation and the mask. `last_action` is `None` at a game's first move."""
        with self._stand_in.showing(view):
            if last_action is not None and self.remembers:
                observation, *_ = self._env.step(last_action)
            else:
                observation, _ = self._env.reset()
            mask = self._env.get_wrapper_attr("action_masks")()
        return observation, np.asarray(mask, np.bool_)


class _StandIn(gym.Env[Any, Any]):
    """A `SalvoEnv` that plays no game: `reset` and `step` give the view that it is shown."""

    def imitate(self, env: Env | vec_env.VecEnv) -> Self:
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        return self

    @contextmanager
    def showing(self, view: View) -> Iterator[None]:
        self._view = view
        yield
        del self._view  # Or it would be copied with the wrappers.

    @property
    def rules(self) -> Rules:
        return self._view.rules

    @property
    def channel_names(self) -> tuple[str, ...]:
        return channel_names(self.rules)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        events = latest_events(self._view)
        info = {
            "action_mask": self._view.action_mask.astype(np.int8),
            "illegal_action": events[:1] == [{"player": 0, "move": "pass"}],
            "events": events,
        }
        return self._view.observation.copy(), info

    def step(self, action: Any) -> Step:
        observation, info = self.reset()
        return observation, 0.0, False, False, info

    def view(self) -> View:
        return self._view

    def action_masks(self) -> NDArray[np.bool_]:
        return self._view.action_mask

    def game(self) -> NoReturn:
        raise ValueError(
            "A wrapper of this model calls game(), but an agent can't see hidden ships. "
            "Give SB3Agent an `env` without that wrapper."
        )


class _Normalize(gym.ObservationWrapper[Any, Any, Any]):
    """`VecNormalize` for one game. It shares the statistics, and never updates them.

    It doesn't hold the original, since a copy of that can't be pickled.
    """

    def __init__(self, env: Env, original: vec_env.VecNormalize) -> None:
        super().__init__(env)
        self.observation_space = original.observation_space
        self.statistics = original.obs_rms
        self._epsilon = original.epsilon
        self._limit = original.clip_obs
        space: Any = self.observation_space
        keys = original.norm_obs_keys
        parts = [space[key] for key in keys] if keys else [space]
        if any(np.issubdtype(part.dtype, np.integer) for part in parts):
            warnings.warn(
                "This model's VecNormalize has a space of integers, so Stable-Baselines3 cut the "
                "observations that it trained on to integers. Train it with norm_obs=False, or "
                "under DtypeObservation(env, np.float32).",
                stacklevel=1,
            )

    def observation(self, observation: Any) -> Any:
        if not isinstance(self.statistics, dict):
            return self._scaled(observation, self.statistics)
        parts = self.statistics.items()
        return observation | {key: self._scaled(observation[key], each) for key, each in parts}

    def _scaled(self, values: NDArray[Any], statistics: RunningMeanStd) -> NDArray[np.float32]:
        scores = (values - statistics.mean) / np.sqrt(statistics.var + self._epsilon)
        return np.asarray(scores.clip(-self._limit, self._limit), np.float32)


class _FrameStack(gym.Wrapper[Any, Any, Any, Any]):
    """`VecFrameStack` for one game."""

    def __init__(self, env: Env, original: vec_env.StackedObservations[Any]) -> None:
        super().__init__(env)
        self._stack = vec_env.StackedObservations(
            1, original.n_stack, original.observation_space, _channels_order(original)
        )
        self.observation_space = self._stack.stacked_observation_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        stacked = self._stack.reset(_as_batch(observation))
        return _only_row(stacked), info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        dones = np.zeros(1, bool)
        stacked, _ = self._stack.update(_as_batch(observation), dones, [info])
        return _only_row(stacked), reward, terminated, truncated, info


def _copy_onto(stand_in: _StandIn, env: Env | vec_env.VecEnv) -> Env:
    """The wrappers of `env` that a model can see, around `stand_in`."""
    match env:
        case vec_env.DummyVecEnv():
            return _copy_onto(stand_in, env.envs[0])
        case vec_env.VecEnvWrapper():
            return _as_gym_wrapper(env, _copy_onto(stand_in, env.venv))
        case vec_env.VecEnv():
            _check_unwrapped(env)
            return stand_in.imitate(env)
        case gym.ActionWrapper():
            raise ValueError(f"SB3Agent can't follow {type(env).__name__}, which changes actions.")
        case gym.Wrapper():
            inner = _copy_onto(stand_in, env.env)
            if isinstance(env, _UNSEEN):
                return inner
            replacements = {id(env.env): inner, id(env.unwrapped): stand_in}
            wrapper = copy.deepcopy(env, memo=replacements)
            if isinstance(wrapper, wrappers.NormalizeObservation):
                wrapper.update_running_mean = False
            return wrapper
        case gym.Env():
            return stand_in.imitate(env)
    raise ValueError(f"Expected one Salvo environment or a VecEnv of them, not {env!r:.80}.")


def _as_gym_wrapper(wrapper: vec_env.VecEnvWrapper, inner: Env) -> Env:
    match wrapper:
        case vec_env.VecNormalize() if wrapper.norm_obs:
            return _Normalize(inner, wrapper)
        case vec_env.VecFrameStack():
            return _FrameStack(inner, wrapper.stacked_obs)
        case _ if isinstance(wrapper, (vec_env.VecNormalize, *_UNSEEN)):
            return inner
    raise ValueError(
        f"SB3Agent can't follow {type(wrapper).__name__}. Give it an `env` without that wrapper, "
        "or `observe`."
    )


def _check_unwrapped(env: vec_env.VecEnv) -> None:
    for kind in (*_MEMORYLESS, gym.ObservationWrapper, wrappers.FrameStackObservation):
        if any(env.env_is_wrapped(kind, 0)):
            raise ValueError(
                f"The model's wrappers are out of reach, inside a {type(env).__name__}. Give "
                "SB3Agent one environment made as the model's were, as `env`."
            )


def _wrappers(env: Env) -> Iterator[Env]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _channels_order(stack: vec_env.StackedObservations[Any]) -> Any:
    if isinstance(stack.observation_space, spaces.Dict):
        return {key: _channels_order(part) for key, part in stack.sub_stacked_observations.items()}
    return "first" if stack.channels_first else "last"


def _as_batch(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {key: part[np.newaxis] for key, part in observation.items()}
    return observation[np.newaxis]


def _only_row(batch: Any) -> Any:
    if isinstance(batch, dict):
        return {key: part[0] for key, part in batch.items()}
    return batch[0]
