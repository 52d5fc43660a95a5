"""Wrappers for the single environments. Those that read the planes by name go on first."""

from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import NDArray

from salvo_gym.engine.errors import real_number
from salvo_gym.engine.events import Event
from salvo_gym.engine.view import View
from salvo_gym.envs.features import compact_weights, hit_margin
from salvo_gym.envs.single import SalvoEnv
from salvo_gym.players.scripted.agent import density_maps

Env: TypeAlias = gym.Env[Any, Any]
Info: TypeAlias = dict[str, Any]
Step: TypeAlias = tuple[Any, SupportsFloat, bool, bool, Info]

_MAX_SCALE = 10**9


class _Wrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Like `gym.ObservationWrapper`, but the new observation may draw on the info."""

    def __init__(self, env: Env) -> None:
        if not isinstance(env.unwrapped, SalvoEnv):
            raise ValueError(
                f"{type(self).__name__} wraps a single Salvo environment. For many, use "
                "gym.make_vec(..., vectorization_mode='sync', wrappers=[...])."
            )
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._salvo = env.unwrapped
        self._grid = self._salvo.rules.rows, self._salvo.rules.cols

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observe(observation, info), info

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(observation, info), reward, terminated, truncated, info

    def _observe(self, observation: Any, info: Info) -> Any:
        return observation

    def _planes(self, *, original: bool = False) -> spaces.Box:
        """The inner observation's space, which must still be planes, or even the original ones."""
        space = self.env.observation_space
        is_too_changed = original and space != self._salvo.observation_space
        if isinstance(space, spaces.Box) and space.shape[1:] == self._grid and not is_too_changed:
            return space
        name = type(self).__name__
        raise ValueError(f"Apply {name} before the wrapper that made the observation {space}.")


class MaskInObservation(_Wrapper):
    """Observations become `{observation_key: ..., mask_key: int8}`."""

    def __init__(
        self, env: Env, observation_key: str = "observation", mask_key: str = "action_mask"
    ) -> None:
        keys = observation_key, mask_key
        if not all(isinstance(key, str) for key in keys) or observation_key == mask_key:
            raise ValueError(f"The keys must be two different strings, not {keys}.")
        RecordConstructorArgs.__init__(self, observation_key=observation_key, mask_key=mask_key)
        super().__init__(env)
        self._observation_key, self._mask_key = keys
        mask = spaces.Box(0, 1, (self._salvo.rules.action_count,), np.int8)
        self.observation_space = spaces.Dict(
            {observation_key: env.observation_space, mask_key: mask}
        )

    def _observe(self, observation: Any, info: Info) -> Info:
        return {self._observation_key: observation, self._mask_key: info["action_mask"].copy()}


class ChannelsLast(_Wrapper):
    """Observations become float32 of shape `(rows, cols, channels)`."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        planes = self._planes()
        self.observation_space = spaces.Box(self._observe(planes.low), self._observe(planes.high))

    def _observe(self, observation: Any, info: Info | None = None) -> NDArray[np.float32]:
        return np.ascontiguousarray(observation.transpose(1, 2, 0), np.float32)


class CompactObservation(_Wrapper):
    """Observations become one signed float32 for each cell: the enemy's grid, then one's own."""

    channel_names = ("enemy_waters", "own_waters")

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._planes(original=True)
        self._weights = compact_weights(self._salvo.channel_names)
        self.observation_space = spaces.Box(-1, 1, (len(self._weights), *self._grid))

    def _observe(self, observation: Any, info: Info) -> NDArray[np.float32]:
        return np.tensordot(self._weights, observation, axes=1)


class DensityChannel(_Wrapper):
    """Observations become float32, with SalvoAI's heat map as a last channel that peaks at 1."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        planes = self._planes()
        self.channel_names = (*env.get_wrapper_attr("channel_names"), "density")
        shape = (len(self.channel_names), *self._grid)
        self.observation_space = spaces.Box(float(planes.low.min()), 1, shape)

    def _observe(self, observation: Any, info: Info) -> NDArray[np.float32]:
        density = density_maps(self._salvo.view().as_batch())
        return np.concatenate([observation, density], dtype=np.float32)


class LastResultOnly(_Wrapper):
    """Observations show only what the last step told of the enemy's waters, for memory research.

    The action mask still shows which cells were fired at, though not with what result.
    """

    channel_names = ("miss", "hit", "sunk", "ping", "found", "enemy_moved")

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._planes(original=True)
        self._shape = (len(self.channel_names), *self._grid)
        self.observation_space = spaces.Box(0, 1, self._shape, np.uint8)

    def _observe(self, observation: Any, info: Info) -> NDArray[np.uint8]:
        planes = np.zeros(self._shape, np.uint8)
        named = dict(zip(self.channel_names, planes, strict=True))
        for event in latest_events(self._salvo.view()):
            match event:
                case {"player": 0, "move": "fire", "cell": cell, "result": result}:
                    _mark(named[result], event.get("cells", [cell]))
                case {"player": 0, "move": "sonar", "cell": cell, "found": found}:
                    _mark(named["ping"], [cell])
                    _mark(named["found"], found)
                case {"player": 1, "move": "reposition"}:
                    named["enemy_moved"].fill(1)
        return planes


class ShapedReward(_Wrapper):
    """Adds `gamma * potential(after) - potential(before)`, which leaves the best policy as it is.

    The potential is `scale * hit_margin`, and 0 once the game is over.

    Args:
        env: An environment whose observations are unchanged.
        scale: The worth of one hit.
        gamma: The learner's discount.
    """

    def __init__(self, env: Env, scale: float = 0.05, gamma: float = 0.99) -> None:
        scale = real_number("scale", scale, 0, _MAX_SCALE)
        gamma = real_number("gamma", gamma, 0, 1)
        RecordConstructorArgs.__init__(self, scale=scale, gamma=gamma)
        super().__init__(env)
        self._planes(original=True)
        self._scale = scale
        self._gamma = gamma
        self._potential = 0.0

    def step(self, action: Any) -> Step:
        before = self._potential
        observation, reward, terminated, truncated, info = super().step(action)
        after = 0 if terminated else self._potential
        shaped = float(reward) + self._gamma * after - before
        return observation, shaped, terminated, truncated, info

    def _observe(self, observation: Any, info: Info) -> Any:
        self._potential = self._scale * float(hit_margin(observation, self._salvo.channel_names))
        return observation


def latest_events(view: View) -> list[Event]:
    """What `info["events"]` holds: the events from a player's last move on, with it as player 0."""
    events = view.events
    own_moves = [index for index, event in enumerate(events) if event["player"] == view.player]
    latest = events[own_moves[-1] :] if own_moves else events
    return [{**event, "player": 0 if event["player"] == view.player else 1} for event in latest]


def _mark(plane: NDArray[np.uint8], cells: list[list[int]]) -> None:
    for row, col in cells:
        plane[row, col] = 1
