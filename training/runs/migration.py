"""Recipes of format 1 mean what they meant: towers, one reward, and that format's defaults."""

from typing import Any

from salvo_gym.agents.neural.shapes import TowerShape, shape_class
from salvo_gym.players.registry import PPO_NAMES

_DEFAULTS: dict[str, dict[str, object]] = {
    "network": {"body": "convolutional"},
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


def assumed_format(document: dict[str, Any], newest: int) -> int:
    """For a recipe that gives none: the first, if it asks for towers."""
    return 1 if shape_class(document.get("network")) is TowerShape else newest


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    migrated = dict(document)
    for name, defaults in _DEFAULTS.items():
        if isinstance(table := document.get(name, {}), dict):
            migrated[name] = defaults | table
    if str(start := document.get("start")).lower() in PPO_NAMES:
        migrated["start"] = f"{start}-v0"
    return migrated
