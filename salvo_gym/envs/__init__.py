"""The Gymnasium, vector and PettingZoo environments, and wrappers for them."""

import pkgutil
from typing import TYPE_CHECKING, Any

import gymnasium as gym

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

# An id's version changes with behaviour, never with speed.
# For each id: the start of its classes' names, and their keyword arguments.
_IDS: dict[str, tuple[str, dict[str, object]]] = {
    "Salvo-v0": ("Salvo", {"rules": "salvo"}),
    "SalvoClassic-v0": ("Salvo", {"rules": "classic"}),
    "SalvoMini-v0": ("Salvo", {"rules": "mini"}),
    "SalvoPlacement-v0": ("Salvo", {"rules": "salvo", "placement": True}),
    "SalvoSolo-v0": ("SalvoSolo", {"rules": "classic"}),
}


def register_environments() -> None:
    for env_id, (name, keywords) in _IDS.items():
        gym.register(
            env_id,
            entry_point=f"salvo_gym.envs.single:{name}Env",
            vector_entry_point=f"salvo_gym.envs.vector:{name}VectorEnv",
            kwargs=keywords,
            # The environments check the order of calls themselves, and a wrapper would hide
            # `action_masks`.
            order_enforce=False,
            disable_env_checker=True,
        )


if TYPE_CHECKING:
    from salvo_gym.envs.aec import SalvoAECEnv
else:

    def __getattr__(name: str) -> Any:
        """Load PettingZoo only for those who use it."""
        if name != "SalvoAECEnv":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return pkgutil.resolve_name("salvo_gym.envs.aec:SalvoAECEnv")
