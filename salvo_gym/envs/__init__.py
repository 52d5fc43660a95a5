"""The Gymnasium, vector and PettingZoo environments, and wrappers for them."""

import pkgutil
from typing import TYPE_CHECKING, Any

from salvo_gym.envs.features import compact_weights, hit_margin
from salvo_gym.envs.single import SalvoEnv, SalvoSoloEnv
from salvo_gym.envs.vector import SalvoSoloVectorEnv, SalvoVectorEnv
from salvo_gym.envs.wrappers import (
    ChannelsLast,
    CompactObservation,
    DensityChannel,
    LastResultOnly,
    MaskInObservation,
    ShapedReward,
)
from salvo_gym.players.mix import OpponentMix

__all__ = [
    "ChannelsLast",
    "CompactObservation",
    "DensityChannel",
    "LastResultOnly",
    "MaskInObservation",
    "OpponentMix",
    "SalvoAECEnv",
    "SalvoEnv",
    "SalvoSoloEnv",
    "SalvoSoloVectorEnv",
    "SalvoVectorEnv",
    "ShapedReward",
    "compact_weights",
    "hit_margin",
]

if TYPE_CHECKING:
    from salvo_gym.envs.aec import SalvoAECEnv
else:

    def __getattr__(name: str) -> Any:
        """Load PettingZoo only for those who use it."""
        if name != "SalvoAECEnv":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name("salvo_gym.envs.aec:SalvoAECEnv")
