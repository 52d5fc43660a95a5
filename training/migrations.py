"""Turns the recipes and runs that earlier releases stored into today's. Only loading calls it.

- Format 1 has towers, one reward and defaults of its own.
- In each format, a shipped agent's name means the weights that it then had.
- Up to format 3, a recipe may have a league, or name a variant of `hard` by a bare word.
"""

from pathlib import Path
from typing import Any

from salvo_gym.players.registry import RELEASED_PPO_NAMES

Document = dict[str, Any]

_VARIANTS_OF_HARD = ("patient", "loose", "rim-watcher", "rim-hider", "backtracker")
_TOWER_DEFAULTS: dict[str, dict[str, float]] = {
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


def migrated_recipe(recipe: Document, source: str) -> Document:
    """A recipe of any format, with all that its format implied spelled out."""
    if recipe.get("league") is not None:
        raise ValueError(
            f"{source} has a [league] table, and Salvo no longer trains leagues. Take the table "
            "out to train against the same opponents, or start from the recipe 'self-play' for an "
            "agent that is hard to exploit."
        )
    return _migrated(recipe, recipe["format"])


def migrated_run(config: Document, folder: Path) -> Document:
    """The recipe in the `run.json` of `folder`, in today's terms."""
    if config["recipe"].get("league") is not None:
        raise ValueError(
            f"{folder} holds a league, and Salvo no longer trains leagues. Each of its rounds is "
            f"an ordinary run: resume one with --resume --out {folder / 'round-N'}."
        )
    # The recipe may name an older format than the run's, but it was migrated before it was stored.
    return _migrated(config["recipe"], config["format"])


def tower_settings(chosen: Document) -> Document:
    """The tables for starting from towers, in a recipe that has no `reward` table.

    `chosen` has the recipe's settings that differ from today's defaults. The others get format 1's.
    Towers diverge at today's learning rates, so format 1's rate is also the highest.
    """
    tables = {name: table | chosen.get(name, {}) for name, table in _TOWER_DEFAULTS.items()}
    highest_rate = _TOWER_DEFAULTS["ppo"]["learning_rate"]
    tables["ppo"]["learning_rate"] = min(tables["ppo"]["learning_rate"], highest_rate)
    return tables


def with_default_tables(recipe: Document, defaults: Document) -> Document:
    """The recipe, with the keys that its tables leave out taken from the tables of `defaults`."""
    filled = dict(recipe)
    for name, default_table in defaults.items():
        table = recipe.get(name, {})
        # A table of the recipe that isn't a dict is left for validation to refuse.
        if isinstance(default_table, dict) and isinstance(table, dict):
            filled[name] = default_table | table
    return filled


def _migrated(recipe: Document, version: int) -> Document:
    recipe = {key: value for key, value in recipe.items() if key != "league"}
    recipe = _with_todays_names(recipe, version)
    if version == 1:
        return with_default_tables(
            recipe, {"network": {"body": "convolutional"}, **_TOWER_DEFAULTS}
        )
    return recipe


def _with_todays_names(recipe: Document, version: int) -> Document:
    renamed: Document = recipe | {"start": _todays_name(recipe.get("start"), version)}
    opponents = recipe.get("opponents")
    if isinstance(opponents, dict):
        renamed["opponents"] = {}
        for name, share in opponents.items():
            new_name = _todays_name(name, version)
            if new_name in opponents:  # A recipe that has both names means two opponents.
                new_name = name
            renamed["opponents"][new_name] = share
    imitation = recipe.get("imitation")
    if isinstance(imitation, dict) and "teacher" in imitation:
        renamed["imitation"] = imitation | {"teacher": _todays_name(imitation["teacher"], version)}
    return renamed


def _todays_name(name: object, version: int) -> object:
    """The name, today, of the agent that `name` meant in the release with that format."""
    if name in _VARIANTS_OF_HARD:
        return f"salvo_gym.training.sparring:{name}".replace("-", "_")
    # Weights that a later release replaced are kept: format 1's as -v0, format 2's as -v1, ...
    kept_weights = f"{name}-v{version - 1}"
    return kept_weights if kept_weights.lower() in RELEASED_PPO_NAMES else name
