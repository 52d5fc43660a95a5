"""Training as users ask for it: one recipe, a curriculum of several, or many seeds."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from salvo_gym.arena.workers.pool import run_tasks
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.native.threads import MAX_THREADS
from salvo_gym.players.stored import RUN_CONFIG
from salvo_gym.training.old_formats import run_league
from salvo_gym.training.running.folder import (
    RunFolder,
    recipe_to_run,
    refuse_to_overwrite,
    stored_recipe,
)
from salvo_gym.training.running.recipe import Recipe, load_recipe
from salvo_gym.training.running.trainer import RunOptions, Trained, check_runnable, run_recipe

# Recipes in the order of training, each with its folder.
Curriculum = Sequence[tuple[Recipe, Path]]


def train(
    recipe: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    device: str = "cpu",
    threads: int = 1,
    tensorboard: bool = False,
    progress: bool = False,
) -> Trained:
    """Train an agent, as `salvo train --recipe` does.

    Args:
        recipe: A shipped recipe's name, or a TOML file.
        out: The run's folder, which must be empty unless `resume` is set.
        resume: Whether to continue the run that is there.
        device: A torch device, or `"auto"`.
        threads: The number of threads that torch is set to use.
        tensorboard: Whether to write TensorBoard logs beside the CSV file.
        progress: Whether to draw a bar on standard error.
    """
    options = RunOptions(resume, device, threads, tensorboard, progress)
    return run_curriculum([(load_recipe(os.fspath(recipe)), Path(out))], options)[0]


def run_curriculum(stages: Curriculum, options: RunOptions) -> list[Trained]:
    """Each stage starts from the weights of the one before, unless those miss its gate."""
    whole_number("threads", options.threads, 1, MAX_THREADS)
    _refuse_to_overwrite(stages, options)
    results: list[Trained] = []
    for recipe, out in stages:
        if results:
            recipe = recipe.changed(start=str(results[-1].checkpoint))
        recipe = recipe_to_run(out, recipe)
        results.append(_run(recipe, out, options))
        if _misses_gate(recipe, results[-1]):
            break
    return results


def run_curricula(
    curricula: Sequence[Curriculum], options: RunOptions, *, workers: int, ray: str | None
) -> Iterator[list[Trained]]:
    """Independent curricula, such as one for each seed, side by side.

    A missed gate ends its own curriculum, and is raised once the others have ended too.
    """
    for stages in curricula:
        _refuse_to_overwrite(stages, options)
    if ray is not None:
        # Ray runs a task again when its worker dies, and that must pick up the run.
        options = replace(options, resume=True)
    run = partial(run_curriculum, options=options)
    shortfalls = []
    for stages, results in zip(
        curricula, run_tasks(run, curricula, workers=workers, ray=ray), strict=True
    ):
        yield results
        (recipe, out), last = stages[len(results) - 1], results[-1]
        if (out / RUN_CONFIG).exists():  # A resumed run may have kept its own gate.
            recipe = stored_recipe(out)
        if len(stages) > 1 and _misses_gate(recipe, last):
            gate = recipe.validation.gate
            shortfalls.append(f"{last.checkpoint} is short of its gate of {gate:.1%}.")
    if shortfalls:
        advice = "To train a level on, use --level with --from those weights and another --out."
        raise ValueError(" ".join([*shortfalls, advice]))


def _run(recipe: Recipe, out: Path, options: RunOptions) -> Trained:
    if not recipe.league:
        return run_recipe(recipe, out, options)
    folder = RunFolder(out, recipe, resume=options.resume)
    check_runnable(recipe, options)  # Before the folder is made.
    run_stage = partial(run_recipe, options=replace(options, resume=True))
    with folder:
        return run_league(recipe, recipe.league, folder.best, run_stage)


def _refuse_to_overwrite(stages: Curriculum, options: RunOptions) -> None:
    for _, out in stages:
        refuse_to_overwrite(out, resume=options.resume)


def _misses_gate(recipe: Recipe, trained: Trained) -> bool:
    return not recipe.solo and trained.score < recipe.validation.gate
