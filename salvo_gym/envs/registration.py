"""The environment ids. An id's version changes with behaviour, never with speed."""

import gymnasium as gym

_IDS = {
    "Salvo-v0": ("Salvo", "salvo"),
    "SalvoClassic-v0": ("Salvo", "classic"),
    "SalvoMini-v0": ("Salvo", "mini"),
    "SalvoSolo-v0": ("SalvoSolo", "classic"),
}


def register_environments() -> None:
    for env_id, (name, preset) in _IDS.items():
        gym.register(
            env_id,
            entry_point=f"salvo_gym.envs.single:{name}Env",
            vector_entry_point=f"salvo_gym.envs.vector:{name}VectorEnv",
            kwargs={"rules": preset},
        )
