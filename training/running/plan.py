"""The first half of training: a command's choices become runs, and bad ones are refused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.players.scripted.style import LEVELS
from salvo_gym.players.stored import BEST, RUN_CONFIG
from salvo_gym.schema import as_whole
from salvo_gym.training.learner import shape_of, starting_network
from salvo_gym.training.recipe import (
    MAX_SEED,
    Recipe,
    RecipeSource,
    is_shipped,
    load_recipe,
    read_recipe,
)
from salvo_gym.training.running.folder import check_folder, stored_recipe
from salvo_gym.training.settings import MAX_STEPS

RUNS = Path("runs")
QUICK_STEPS = 100_000


@dataclass(frozen=True)
class Request:
    """What to train, as the options of `salvo train` say it."""

    level: str | None = None
    all_levels: bool = False
    recipe: RecipeSource | None = None
    start: str | None = None
    quick: bool = False
    steps: int | None = None
    seeds: tuple[int, ...] = ()
    out: Path | None = None
    resume: bool = False
    rules: str | Rules | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    minutes: float | None = None


class Run(NamedTuple):
    recipe: Recipe
    folder: Path


# Runs in the order of training, each of which starts from the one before. Most have only one.
Curriculum = Sequence[Run]


def plan(request: Request) -> list[Curriculum]:
    """A curriculum for each seed. Nothing is written yet."""
    seeds = [whole_number("The seed", seed, 0, MAX_SEED) for seed in request.seeds]
    if len(set(seeds)) != len(seeds):
        raise ValueError("Each --seed can be given only once.")
    recipes = {
        name: _changed_as_asked(recipe, request) for name, recipe in _recipes(request).items()
    }
    first_name = next(iter(recipes))
    out = request.out or RUNS / ("curriculum" if request.all_levels else first_name)

    if len(seeds) > 1:
        curricula = [_curriculum(recipes, seed, out / f"seed-{seed}") for seed in seeds]
    else:
        curricula = [_curriculum(recipes, seeds[0] if seeds else None, out)]
    for curriculum in curricula:
        for run in curriculum:
            check_folder(run.folder, run.recipe, resume=request.resume)

    first_run = curricula[0][0]
    is_new = not (first_run.folder / RUN_CONFIG).exists()
    # A shipped recipe isn't checked: it takes the shape of any weights that --from names.
    if is_new and request.recipe is not None and not is_shipped(request.recipe):
        _refuse_keys_without_effect(read_recipe(request.recipe), first_run.recipe)
    return curricula


def _recipes(request: Request) -> dict[str, Recipe]:
    """The recipes as they are written, by the names of their default folders."""
    choices = [request.level is not None, request.all_levels, request.recipe is not None]
    if not any(choices) and request.resume and request.out and (request.out / RUN_CONFIG).exists():
        return {request.out.name: stored_recipe(request.out)}
    if choices.count(True) != 1:
        raise ValueError(
            "Choose one of --level, --all and --recipe; to resume, repeat the first command with "
            "--resume, or give --resume --out with a run's folder."
        )
    if request.recipe is not None:
        name = "recipe" if isinstance(request.recipe, Mapping) else Path(request.recipe).stem
        return {name: load_recipe(request.recipe)}
    if request.level is not None and request.level.lower() not in LEVELS:
        raise unknown("level", request.level, LEVELS)
    levels = LEVELS if request.level is None else [request.level.lower()]
    return {f"ppo-{level}": load_recipe(f"ppo-{level}") for level in levels}


def _changed_as_asked(recipe: Recipe, request: Request) -> Recipe:
    recipe = _with_budget(_with_rules(recipe, request), request)
    if request.start is None:
        return recipe
    return recipe.changed(start=None if request.start.lower() == "scratch" else request.start)


def _with_rules(recipe: Recipe, request: Request) -> Recipe:
    _refuse_self_play_without_placing(recipe, request.options)
    if request.rules is None:
        changed = recipe.changed(options={**recipe.options, **request.options})
    elif isinstance(request.rules, Rules):
        changed = recipe.changed(rules="salvo", options=request.rules.to_json())
    else:
        changed = recipe.changed(rules=request.rules, options=dict(request.options))
    if changed.game_rules == recipe.game_rules:
        return recipe
    return changed.changed(validation={"gate": 0})  # A gate is set for the recipe's own rules.


def _with_budget(recipe: Recipe, request: Request) -> Recipe:
    """The steps or the minutes that were asked for replace both of the recipe's."""
    budgets = [request.quick, request.steps is not None, request.minutes is not None]
    if budgets.count(True) > 1:
        raise ValueError("Choose one of --quick, --steps and --minutes.")
    if request.minutes is not None:
        timed = {"steps": MAX_STEPS, "minutes": request.minutes}
        return recipe.changed(ppo=timed, validation={"gate": 0})
    steps = QUICK_STEPS if request.quick else request.steps
    if steps is None:
        return recipe
    steps = whole_number("The number of steps", as_whole(steps), 1, MAX_STEPS)
    # Imitation and PPO shrink or grow in proportion.
    full_steps = recipe.imitation.steps + recipe.ppo.steps
    imitation_steps = recipe.imitation.steps * steps // full_steps
    scaled = recipe.changed(
        imitation={"steps": imitation_steps},
        ppo={"steps": steps - imitation_steps, "minutes": None},
    )
    if steps < full_steps:  # A gate is set for the whole recipe.
        return scaled.changed(validation={"gate": 0})
    return scaled


def _curriculum(recipes: dict[str, Recipe], seed: int | None, folder: Path) -> Curriculum:
    """With `None` as the seed, each recipe keeps its own."""
    runs: list[Run] = []
    for name, recipe in recipes.items():
        if seed is not None:
            recipe = recipe.changed(seed=seed)
        if runs:
            recipe = recipe.changed(start=str(runs[-1].folder / BEST))
        run_folder = folder / name if len(recipes) > 1 else folder
        runs.append(Run(recipe, run_folder))
    return runs


def _refuse_keys_without_effect(written: dict[str, Any], planned: Recipe) -> None:
    """`written` has only the keys that the recipe's author gave."""
    imitation_keys = set(written.get("imitation", {}))
    if imitation_keys and not imitation_keys & {"steps", "pull"}:
        raise ValueError(
            f"The recipe's 'imitation.{min(imitation_keys)}' has no effect without "
            "'imitation.steps' or 'imitation.pull'."
        )
    if "learning_rate" in imitation_keys and "steps" not in imitation_keys:
        raise ValueError(
            "The recipe's 'imitation.learning_rate' has no effect without 'imitation.steps': "
            "'imitation.pull' works at the rate of PPO."
        )
    _refuse_self_play_without_placing(planned, written.get("options", {}))

    network_keys = written.get("network", {})
    if not network_keys:
        return
    shape = shape_of(planned, starting_network(planned)).model_dump()
    if planned.self_play and network_keys.get("hunter") is False and shape.get("hunter"):
        raise ValueError(
            "The recipe's 'network.hunter' is false, but this run would have a hunter. To train "
            "without one, set 'self_play.hunts' to 0, and start from weights that have none."
        )
    for key, value in network_keys.items():
        if shape.get(key) != value:
            raise ValueError(
                f"The recipe asks for 'network.{key}' = {value!r}, but it starts from "
                f"{planned.start!r}, which has {shape.get(key, 'no such setting')}. Take the key "
                "out, or start from scratch."
            )


def _refuse_self_play_without_placing(recipe: Recipe, options: Mapping[str, object]) -> None:
    if recipe.self_play and not options.get("placement", True):
        raise ValueError("Self-play always places its own fleets, so 'placement' can't be false.")
