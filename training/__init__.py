"""Training with Stable-Baselines3: an adapter and policies for your scripts, and our recipes."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from salvo_gym.training.curriculum import train
    from salvo_gym.training.policy import BoardExtractor, SalvoPolicy
    from salvo_gym.training.trainer import Trained
    from salvo_gym.training.vec_env import SalvoVecEnv

__all__ = ["BoardExtractor", "SalvoPolicy", "SalvoVecEnv", "Trained", "train"]

# These load on first use, because evolution lives here too and needs no torch.
_MODULES = {
    "BoardExtractor": "policy",
    "SalvoPolicy": "policy",
    "SalvoVecEnv": "vec_env",
    "Trained": "trainer",
    "train": "curriculum",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_MODULES[name]}:{name}")
