"""The native vector environment as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.seeds import check_seeds
from salvo_gym.envs.vector import SalvoVectorEnv


class SalvoVecEnv(VecEnv):
    """`num_envs` games in one native call, with masks and episode statistics.

    Args:
        env_id: One of Salvo's ids.
        num_envs: The number of games.
        keywords: Those of the environment, such as `opponent`, and `num_threads`.
    """

    def __init__(self, env_id: str = "Salvo-v0", num_envs: int = 64, **keywords: Any) -> None:
        ids = [
            spec.id
            for spec in gym.registry.values()
            if str(spec.vector_entry_point).startswith("salvo_gym.")
        ]
        if env_id.removeprefix("salvo_gym:") not in ids:
            raise unknown("environment", env_id, ids)
        fixed = keywords.keys() & {"autoreset_mode", "vectorization_mode"}
        if fixed:
            raise ValueError(f"SalvoVecEnv takes no {min(fixed)!r}: SB3's interface fixes that.")
        envs = gym.make_vec(env_id, num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords)
        assert isinstance(envs, SalvoVectorEnv)
        self.envs = envs
        self.has_step_limit = keywords.get("max_episode_steps") not in (None, -1)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._actions: NDArray[Any] | None = None
        self._masks = np.ones((self.num_envs, envs.rules.action_count), np.bool_)
        # Of each game so far, for the statistics that SB3's Monitor would give.
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._created = time.time()

    def seed(self, seed: int | Sequence[int] | None = None) -> Sequence[int | None]:
        """Seed the next reset as `Games` does: different seeds share no game.

        Stable-Baselines3's own `seed + i` would give seeds 0 and 1 all but one game in common.
        A list gives each game its own seed.
        """
        if seed is None:
            return super().seed()
        self._seeds = [int(each) for each in check_seeds(seed, np.arange(self.num_envs))]
        return self._seeds

    def reset(self) -> NDArray[np.uint8]:
        observations, info = self.envs.reset(seed=self._seeds, options=_merged(self._options))
        self._reset_seeds()
        self._reset_options()
        self._masks = info["action_mask"].view(np.bool_)
        self.reset_infos = _infos(info["action_mask"], info["illegal_action"])
        self._returns[:] = 0
        self._lengths[:] = 0
        return np.asarray(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._masks = info["action_mask"].view(np.bool_)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        infos = _infos(info["action_mask"], info["illegal_action"])
        for game_info in infos:
            game_info["TimeLimit.truncated"] = False
        for game in np.flatnonzero(dones):
            # The game has started again. SB3 wants the old game's last info in `infos`, and the
            # new game's first in `reset_infos`. A copy of the mask lets the rest of its batch go.
            first_mask = info["action_mask"][game].copy()
            self.reset_infos[game] = {"action_mask": first_mask, "illegal_action": False}
            infos[game] = {
                "action_mask": info["final_info"]["action_mask"][game],
                "illegal_action": bool(info["final_info"]["illegal_action"][game]),
                "terminal_observation": info["final_obs"][game],
                "TimeLimit.truncated": bool(truncated[game] and not terminated[game]),
                "episode": {
                    "r": float(self._returns[game]),
                    "l": int(self._lengths[game]),
                    "t": time.time() - self._created,
                },
            }
        self._returns[dones] = 0
        self._lengths[dones] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self._masks

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        of_one_game = attr_name in ("observation_space", "action_space")
        owner = self if of_one_game else self.envs
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise AttributeError(f"Set {attr_name!r} for all games: they share one environment.")
        setattr(self.envs, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        results: Any
        match method_name, arguments:
            case "action_masks", _:
                results = self._masks
            case "render", _:
                results = self.envs.render() or [None] * self.num_envs
            case "get_wrapper_attr", (name,):
                results = self.get_attr(name)
            case "set_wrapper_attr", (name, value):
                self.set_attr(name, value, indices)
                results = [True] * self.num_envs
            case _:
                raise AttributeError(f"The games of a SalvoVecEnv have no method {method_name!r}.")
        return [results[game] for game in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        # It reports episodes as a Monitor does, and evaluate_policy asks in order to know that.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        has_images = self.render_mode == "rgb_array"
        return self.env_method("render") if has_images else [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()


def _merged(options: list[dict[str, Any]]) -> dict[str, Any]:
    """SB3 has a dict of reset options for each game, and the environment a list for each option."""
    if all(game_options is options[0] for game_options in options):
        return options[0]
    names = set().union(*options)
    return {name: [game_options.get(name) for game_options in options] for name in names}


def _infos(masks: NDArray[np.int8], illegal: NDArray[np.bool_]) -> list[dict[str, Any]]:
    pairs = zip(masks, illegal.tolist(), strict=True)
    return [{"action_mask": mask, "illegal_action": flag} for mask, flag in pairs]
