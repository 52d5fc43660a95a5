"""Training with Stable-Baselines3: an adapter and policies for your scripts, and our recipes."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from salvo_gym.training.exploitation.measure import exploit
    from salvo_gym.training.exploitation.result import Exploitation
    from salvo_gym.training.exploitation.solo import exploit_solo
    from salvo_gym.training.exploitation.solo_result import SoloExploitation
    from salvo_gym.training.ppo import SalvoPPO
    from salvo_gym.training.running.run import train
    from salvo_gym.training.running.trainer import Trained
    from salvo_gym.training.sb3.extractor import BoardExtractor
    from salvo_gym.training.sb3.policy import SalvoPolicy
    from salvo_gym.training.sb3.vec_env import SalvoVecEnv

__all__ = [
    "BoardExtractor",
    "Exploitation",
    "SalvoPPO",
    "SalvoPolicy",
    "SalvoVecEnv",
    "SoloExploitation",
    "Trained",
    "exploit",
    "exploit_solo",
    "train",
]

# These load on first use, because evolution lives here too and needs no torch.
_MODULES = {
    "BoardExtractor": "sb3.extractor",
    "Exploitation": "exploitation.result",
    "SalvoPPO": "ppo",
    "SalvoPolicy": "sb3.policy",
    "SalvoVecEnv": "sb3.vec_env",
    "SoloExploitation": "exploitation.solo_result",
    "Trained": "running.trainer",
    "exploit": "exploitation.measure",
    "exploit_solo": "exploitation.solo",
    "train": "running.run",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_MODULES[name]}:{name}")
