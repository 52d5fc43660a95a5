"""A user's own Stable-Baselines3 model as an agent."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views

__all__ = ["SB3Agent"]


class SB3Agent:
    """Plays a model's likeliest action. It shares the model's weights, so it follows training.

    A MaskablePPO model is given the masks. Any other plays as it trained, without them.

    Args:
        model: A Stable-Baselines3 model, or its policy.
        observe: For a model that trained under wrappers: its batch of observations, from `Views`.
    """

    def __init__(
        self, model: BaseAlgorithm | BasePolicy, observe: Callable[[Views], Any] | None = None
    ) -> None:
        policy = model.policy if isinstance(model, BaseAlgorithm) else model
        if not isinstance(policy, BasePolicy):
            raise ValueError(f"Expected a Stable-Baselines3 model or policy, not {model!r}.")
        if isinstance(policy, RecurrentActorCriticPolicy):
            raise ValueError("A recurrent model needs an agent of its own, to keep its memory.")
        self.policy = policy
        self._observe = observe

    def check_rules(self, rules: Rules) -> None:
        actions, observations = self.policy.action_space, self.policy.observation_space
        if actions != spaces.Discrete(rules.action_count):
            raise ValueError(
                f"The model's actions are {actions}, but these rules have {rules.action_count}."
            )
        if self._observe is None and observations.shape != observation_shape(rules):
            raise ValueError(
                f"The model observes {observations}, but these rules give the shape "
                f"{observation_shape(rules)}. If it trained under wrappers, pass `observe` to "
                "SB3Agent."
            )

    def act(self, view: View) -> int:
        return int(self.act_batch(view.as_batch())[0])

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        observations = self._observe(views) if self._observe else views.observations
        is_masked = isinstance(self.policy, MaskableActorCriticPolicy)
        masks: dict[str, Any] = {"action_masks": views.action_masks} if is_masked else {}
        actions, _ = self.policy.predict(observations, deterministic=True, **masks)
        return np.asarray(actions, np.int64)


def load_model(path: str | Path) -> SB3Agent:
    """The model in a `.zip`, of any algorithm. This runs pickled code from the file."""
    try:
        saved, parameters, _ = load_from_zip_file(path, device="cpu")
        if not saved:
            raise ValueError("it holds no model")
        # The file doesn't name its algorithm, and playing needs the policy alone.
        policy = saved["policy_class"](
            saved["observation_space"],
            saved["action_space"],
            lambda _progress: 0.0,
            **saved["policy_kwargs"],
        )
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"Can't load {path} as a Stable-Baselines3 model: {error!r}") from error
    return SB3Agent(policy)
