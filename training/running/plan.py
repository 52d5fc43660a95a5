"""Turns the choices of `salvo train` into recipes and folders."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from salvo_gym.engine.errors import unknown
from salvo_gym.players.scripted.style import LEVELS
from salvo_gym.players.stored import RUN_CONFIG
from salvo_gym.training.running.curriculum import Curriculum
from salvo_gym.training.running.folder import stored_recipe
from salvo_gym.training.running.recipe import Recipe, load_recipe
from salvo_gym.training.settings import MAX_STEPS

RUNS = Path("runs")
QUICK_STEPS = 100_000


@dataclass(frozen=True)
class Request:
    level: str | None = None
    all_levels: bool = False
    recipe: str | None = None
    start: str | None = None
    quick: bool = False
    steps: int | None = None
    seeds: tuple[int, ...] = ()
    out: Path | None = None
    resume: bool = False
    rules: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    minutes: float | None = None


def plan(request: Request) -> list[Curriculum]:
    """A curriculum for each seed. Bad choices are refused here, before any work."""
    if len(set(request.seeds)) != len(request.seeds):
        raise ValueError("Each --seed can be given only once.")
    recipes = {
        name: _scaled(_under_rules(recipe, request), request)
        for name, recipe in _recipes(request).items()
    }
    first = next(iter(recipes))
    if request.start is not None:
        start = None if request.start.lower() == "scratch" else request.start
        recipes[first] = recipes[first].changed(start=start)
    out = request.out or RUNS / ("curriculum" if request.all_levels else first)

    curricula: list[Curriculum] = []
    for seed in request.seeds or (None,):
        top = out / f"seed-{seed}" if len(request.seeds) > 1 else out
        curricula.append(
            [
                (
                    recipe if seed is None else recipe.changed(seed=seed),
                    top / name if request.all_levels else top,
                )
                for name, recipe in recipes.items()
            ]
        )
    return curricula


def _recipes(request: Request) -> dict[str, Recipe]:
    chosen = sum([request.level is not None, request.all_levels, request.recipe is not None])
    if chosen == 0 and request.resume and request.out and (request.out / RUN_CONFIG).exists():
        return {request.out.name: stored_recipe(request.out)}
    if chosen != 1:
        raise ValueError(
            "Choose one of --level, --all and --recipe; to resume, repeat the first command with "
            "--resume, or give --resume --out with a run's folder."
        )
    if request.recipe is not None:
        return {Path(request.recipe).stem: load_recipe(request.recipe)}
    if request.level is not None and request.level.lower() not in LEVELS:
        raise unknown("level", request.level, LEVELS)
    levels = LEVELS if request.level is None else [request.level.lower()]
    return {f"ppo-{level}": load_recipe(f"ppo-{level}") for level in levels}


def _under_rules(recipe: Recipe, request: Request) -> Recipe:
    """A gate is set for the recipe's own rules."""
    if request.rules is None and not request.options:
        return recipe
    changed = recipe.changed(
        rules=request.rules or recipe.rules,
        options={**({} if request.rules else recipe.options), **request.options},
    )
    return (
        recipe
        if changed.game_rules == recipe.game_rules
        else changed.changed(validation={"gate": 0})
    )


def _scaled(recipe: Recipe, request: Request) -> Recipe:
    """Both phases shrink or grow in proportion, to the number of steps that was asked for."""
    if request.quick + (request.steps is not None) + (request.minutes is not None) > 1:
        raise ValueError("Choose one of --quick, --steps and --minutes.")
    if request.minutes is not None:
        return recipe.changed(
            ppo={"steps": MAX_STEPS, "minutes": request.minutes}, validation={"gate": 0}
        )
    steps = QUICK_STEPS if request.quick else request.steps
    if steps is None:
        return recipe
    if steps < 1:
        raise ValueError(f"--steps must be at least 1, not {steps}.")
    full = recipe.imitation.steps + recipe.ppo.steps
    imitation = recipe.imitation.steps * steps // full
    shorter = recipe.changed(imitation={"steps": imitation}, ppo={"steps": steps - imitation})
    if steps < full:  # A gate is set for the whole recipe.
        shorter = shorter.changed(validation={"gate": 0})
    if recipe.league:
        response_steps = max(recipe.league.response_steps * steps // full, 1)
        shorter = shorter.changed(league={"response_steps": response_steps})
    return shorter
