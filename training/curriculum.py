"""Training as users ask for it: one recipe, a curriculum of several, or many seeds."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from salvo_gym.arena.workers import run_tasks
from salvo_gym.engine.errors import whole_number
from salvo_gym.training.league import run_league
from salvo_gym.training.recipe import Recipe, load_recipe
from salvo_gym.training.run_folder import refuse_to_overwrite
from salvo_gym.training.trainer import RunOptions, Trained, run_recipe

MAX_THREADS = 256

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
    """Each stage starts from the weights of the one before, once those have passed its gate."""
    whole_number("threads", options.threads, 1, MAX_THREADS)
    _refuse_to_overwrite(stages, options)
    results: list[Trained] = []
    for index, (recipe, out) in enumerate(stages):
        if results:
            _check_gate(stages[index - 1][0], results[-1])
            recipe = recipe.changed(start=str(results[-1].checkpoint))
        if recipe.league:
            results.append(run_league(recipe, recipe.league, out, options))
        else:
            results.append(run_recipe(recipe, out, options))
    return results


def run_curricula(
    curricula: Sequence[Curriculum], options: RunOptions, *, workers: int, ray: str | None
) -> Iterator[list[Trained]]:
    """Independent curricula, such as one for each seed, side by side."""
    for stages in curricula:
        _refuse_to_overwrite(stages, options)
    if ray is not None:
        # Ray runs a task again when its worker dies, and that must pick up the run.
        options = replace(options, resume=True)
    yield from run_tasks(
        partial(run_curriculum, options=options), curricula, workers=workers, ray=ray
    )


def _refuse_to_overwrite(stages: Curriculum, options: RunOptions) -> None:
    for _, out in stages:
        refuse_to_overwrite(out, resume=options.resume)


def _check_gate(recipe: Recipe, trained: Trained) -> None:
    if not recipe.solo and trained.score < recipe.validation.gate:
        raise ValueError(
            f"{trained.checkpoint} won {trained.score:.1%} of {recipe.validation.games} validation "
            f"games, short of its gate of {recipe.validation.gate:.1%}. Train that level longer."
        )
