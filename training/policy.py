"""The classes that a model saved by release 0.1 names. Its `SalvoPolicy` had towers."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.training.sb3 import policy
from salvo_gym.training.sb3.extractor import BoardExtractor as BoardExtractor


class SalvoPolicy(policy.SalvoPolicy):
    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        rules: str | Rules | None = None,
        network: dict[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        if rules is None:  # Such a model holds no rules if their sizes are those of a preset.
            sizes = observation_space.shape, int(action_space.n)
            presets = map(Rules.of, PRESETS)
            rules = next(r for r in presets if (observation_shape(r), r.action_count) == sizes)
        towers = {"body": "convolutional", **(network or {})}
        used = {key: value for key, value in keywords.items() if key not in policy.UNUSED_KEYWORDS}
        super().__init__(observation_space, action_space, lr_schedule, rules, towers, **used)
