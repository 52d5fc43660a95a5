"""Opens the models that release 0.1 saved, which name two classes in this module."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule

from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.training.sb3 import policy
from salvo_gym.training.sb3.extractor import BoardExtractor as BoardExtractor


class TowerPolicy(policy.SalvoPolicy):
    """`SalvoPolicy` as it was then: its network has towers."""

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        rules: str | Rules | None = None,
        network: dict[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        if rules is None:
            rules = _preset_that_fits(observation_space, action_space)
        towers = {"body": "convolutional", **(network or {})}
        used = {key: value for key, value in keywords.items() if key not in policy.UNUSED_KEYWORDS}
        super().__init__(observation_space, action_space, lr_schedule, rules, towers, **used)


SalvoPolicy = TowerPolicy  # The name in the saved files.


def _preset_that_fits(observations: spaces.Box, actions: spaces.Discrete) -> Rules | None:
    """Such a model holds no rules if the sizes of its spaces are those of a preset."""
    for name in PRESETS:
        rules = Rules.of(name)
        if policy.fits_spaces(rules, observations, actions):
            return rules
    return None
