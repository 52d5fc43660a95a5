"""All that recipes and runs of formats 1 and 2 need, and that today's don't.

Format 1 has towers, one reward and its own defaults. Both formats have leagues and variants of
`hard`, and in both a shipped agent's name means the weights that it then had.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from salvo_gym.agents.neural.checkpoint import (
    checkpoint_folder,
    load_agent,
    read_description,
    save_agent,
)
from salvo_gym.agents.neural.shapes import TowerShape, shape_class
from salvo_gym.players.registry import AGENT_NAMES, RELEASED_PPO_NAMES
from salvo_gym.players.scripted.style import ALONG_RIM, INTO_SCANNED, Style
from salvo_gym.schema import Section
from salvo_gym.training.settings import MAX_STEPS

if TYPE_CHECKING:
    from salvo_gym.training.running.recipe import Recipe
    from salvo_gym.training.running.trainer import Trained

# Opponents and teachers that a recipe may name.
VARIANTS_OF_HARD = {
    "patient": Style(flagship_dodges=0),
    "loose": Style(slack=20),
    "rim-watcher": Style(rim_bonus=100, slack=5, flagship_dodges=0),
    "rim-hider": Style(hideout=ALONG_RIM, rim_bonus=25),
    "backtracker": Style(hideout=INTO_SCANNED, flagship_dodges=100, slack=10),
}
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
# What a league trains its responses by.
_RESPONSE_1 = {
    "ppo": {"learning_rate": 7e-4},
    "reward": {"hits": 0.05},
    "hiding": {"games": 192, "sharpness": 3},
}
_RESPONSE_2 = {"network": {"cell_bias": True}, "ppo": {"learning_rate": 2e-3}}


class League(Section):
    """After each round but the last, the agent and a best response to it join the pool."""

    rounds: int = Field(default=3, ge=2, le=100)
    response_steps: int = Field(default=300_000, ge=1, le=MAX_STEPS)
    share: float = Field(default=0.3, gt=0, lt=1)  # Of the games, for the copies and the responses.


def assumed_format(document: dict[str, Any], newest: int) -> int:
    """For a recipe that gives none: the first, if it asks for towers or starts from them."""
    network = document.get("network", {})
    if shape_class(network) is TowerShape:
        return 1
    could_be_towers = isinstance(network, dict) and network.keys() <= {"width", "depth"}
    return 1 if could_be_towers and _names_towers(document.get("start")) else newest


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    """A recipe of any format, with all that its format implied spelled out."""
    spelled = with_released_names(document, document["format"])
    tables: dict[str, dict[str, Any]] = {"network": {"body": "convolutional"}, **_TOWER_DEFAULTS}
    for name, defaults in tables.items() if document["format"] == 1 else ():
        if isinstance(table := document.get(name, {}), dict):
            spelled[name] = {**defaults, **table}
    return spelled


def with_released_names(document: dict[str, Any], version: int) -> dict[str, Any]:
    """Wherever it names a shipped agent, it gets the weights of the release with that format."""

    def released(name: object) -> object:
        kept = f"{name}-v{version - 1}"
        return kept if kept.lower() in RELEASED_PPO_NAMES else name

    renamed = document | {"start": released(document.get("start"))}
    if isinstance(opponents := document.get("opponents"), dict):
        renamed["opponents"] = {
            name if released(name) in opponents else released(name): share
            for name, share in opponents.items()
        }
    if isinstance(imitation := document.get("imitation"), dict) and "teacher" in imitation:
        renamed["imitation"] = imitation | {"teacher": released(imitation["teacher"])}
    return renamed


def for_towers(recipe: "Recipe") -> "Recipe":
    """Format 1's defaults in place of today's, and no higher a rate than towers bear."""
    own = recipe.model_dump(exclude_defaults=True)
    tables = {name: table | own.get(name, {}) for name, table in _TOWER_DEFAULTS.items()}
    highest = _TOWER_DEFAULTS["ppo"]["learning_rate"]
    tables["ppo"]["learning_rate"] = min(recipe.ppo.learning_rate, highest)
    return recipe.changed(**tables)


def run_league(
    recipe: "Recipe", league: League, best: Path, run: Callable[["Recipe", Path], "Trained"]
) -> "Trained":
    """Each round and each response is a run of its own, so a resume skips those that are done."""
    rounds: list[Trained] = []
    responses: list[Trained] = []
    for number in range(1, league.rounds + 1):
        stage = _round(recipe, league, rounds, responses)
        rounds.append(run(stage, best.with_name(f"round-{number}")))
        if number < league.rounds:
            stage = _response(recipe, league, rounds)
            responses.append(run(stage, best.with_name(f"response-{number}")))
    cpu_seconds, steps, curve = sum(each.cpu_seconds for each in rounds + responses), 0, []
    for trained in rounds:
        story = read_description(trained.checkpoint).training
        curve += [[steps + step, score] for step, score in story["validation_curve"]]
        steps += story["steps"]
    story |= {"steps": steps, "cpu_seconds": round(cpu_seconds), "validation_curve": curve}
    save_agent(load_agent(rounds[-1].checkpoint), best, story | {"recipe": recipe.model_dump()})
    return replace(rounds[-1], checkpoint=best, cpu_seconds=cpu_seconds)


def _round(
    recipe: "Recipe", league: League, rounds: list["Trained"], responses: list["Trained"]
) -> "Recipe":
    steps, minutes = -(-recipe.ppo.steps // league.rounds), recipe.ppo.minutes
    ppo = {"steps": steps, "minutes": minutes and minutes / league.rounds}
    stage = recipe.changed(league=None, ppo=ppo)
    if not rounds:
        return stage
    learned = [str(run.checkpoint) for run in rounds + responses]
    each = sum(recipe.opponents.values()) * league.share / (1 - league.share) / len(learned)
    return stage.changed(
        seed=_seed_after(recipe, len(learned)),
        start=str(rounds[-1].checkpoint),
        opponents=recipe.opponents | dict.fromkeys(learned, each),
        imitation={"steps": 0},
    )


def _response(recipe: "Recipe", league: League, rounds: list["Trained"]) -> "Recipe":
    target = str(rounds[-1].checkpoint)
    tables = _RESPONSE_1 if recipe.format == 1 else _RESPONSE_2 | {"reward": recipe.reward}
    document = {"format": recipe.format, "opponents": {target: 1.0}, **tables}
    return recipe.model_validate(migrated(document)).changed(
        seed=_seed_after(recipe, 2 * len(rounds) - 1),
        rules=recipe.rules,
        options=recipe.options,
        start=target,
        ppo={"steps": league.response_steps, "envs": recipe.ppo.envs},
        validation={"every": league.response_steps, "games": recipe.validation.games},
    )


def _seed_after(recipe: "Recipe", runs: int) -> int:
    return (recipe.seed + 1000 * runs) % 2**32


def _names_towers(start: object) -> bool:
    if not isinstance(start, str) or start.lower() in AGENT_NAMES:
        return str(start).lower().endswith("-v0")
    try:
        return isinstance(read_description(checkpoint_folder(Path(start))).network, TowerShape)
    except (OSError, ValueError):  # The run says what is wrong with its start, if it needs it.
        return False
