"""Recipes of format 1 mean what they meant: towers, one reward, and that format's defaults."""

from pathlib import Path
from typing import Any

from salvo_gym.agents.neural.checkpoint import checkpoint_folder, read_description
from salvo_gym.agents.neural.shapes import TowerShape, shape_class
from salvo_gym.players.registry import AGENT_NAMES, RELEASED_PPO_NAMES

TOWER_DEFAULTS: dict[str, dict[str, float]] = {
    "ppo": {
        "learning_rate": 1e-3,
        "envs": 256,
        "rollout_steps": 16,
        "gamma": 0.98,
        "gae_lambda": 0.7,
        "contact_share": 1,
    },
    "reward": {},
    "losses": {"value": 0.5, "belief": 5},
    "hiding": {"games": 1024, "batch_size": 64, "updates": 16, "sharpness": 2},
}
# What a league of format 1 trains its responses by.
BEST_RESPONSE_1 = {
    "format": 1,
    "opponents": {},
    "ppo": {"learning_rate": 7e-4},
    "reward": {"hits": 0.05},
    "hiding": {"games": 192, "sharpness": 3},
}


def assumed_format(document: dict[str, Any], newest: int) -> int:
    """For a recipe that gives none: the first, if it asks for towers or starts from them."""
    network = document.get("network", {})
    if shape_class(network) is TowerShape:
        return 1
    could_be_towers = isinstance(network, dict) and network.keys() <= {"width", "depth"}
    return 1 if could_be_towers and _names_towers(document.get("start")) else newest


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    migrated = with_released_names(document)
    tables: dict[str, dict[str, Any]] = {"network": {"body": "convolutional"}, **TOWER_DEFAULTS}
    for name, defaults in tables.items():
        if isinstance(table := document.get(name, {}), dict):
            migrated[name] = {**defaults, **table}
    return migrated


def with_released_names(document: dict[str, Any]) -> dict[str, Any]:
    """Wherever it names a shipped agent, it gets the weights that then had that name."""
    renamed = document | {"start": _released(document.get("start"))}
    if isinstance(opponents := document.get("opponents"), dict):
        renamed["opponents"] = {
            name if _released(name) in opponents else _released(name): share
            for name, share in opponents.items()
        }
    if isinstance(imitation := document.get("imitation"), dict) and "teacher" in imitation:
        renamed["imitation"] = imitation | {"teacher": _released(imitation["teacher"])}
    return renamed


def _released(name: object) -> object:
    return f"{name}-v0" if f"{name}-v0".lower() in RELEASED_PPO_NAMES else name


def _names_towers(start: object) -> bool:
    if not isinstance(start, str) or start.lower() in AGENT_NAMES:
        return str(start).lower() in RELEASED_PPO_NAMES
    try:
        return isinstance(read_description(checkpoint_folder(Path(start))).network, TowerShape)
    except (OSError, ValueError):  # The run says what is wrong with its start, if it needs it.
        return False
