"""The environment ids. An id's version changes with behaviour, never with speed."""

import gymnasium as gym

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
