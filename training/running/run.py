"""The second half of training: the planned runs are carried out, here or on workers."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch.distributed import is_torchelastic_launched

from salvo_gym.arena.workers.pool import check_workers, run_tasks
from salvo_gym.engine.rules import Rules
from salvo_gym.training.recipe import Recipe, RecipeSource
from salvo_gym.training.running.plan import Curriculum, Request, plan
from salvo_gym.training.running.trainer import Callback, RunOptions, Trained, run_recipe
from salvo_gym.training.self_play.workers import follow_if_launched


def train(
    recipe: RecipeSource,
    out: str | os.PathLike[str],
    *,
    seed: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    rules: str | Rules | None = None,
    callback: Callback | None = None,
    resume: bool = False,
    device: str = "cpu",
    threads: int = 1,
    workers: int = 1,
    tensorboard: bool = False,
    progress: bool = False,
) -> Trained:
    """Train an agent, as `salvo train --recipe` does.

    Args:
        recipe: A shipped recipe's name, a TOML file, or a dict with the keys of such a file.
        out: The run's folder, which must be empty unless `resume` is set.
        seed: Replaces the recipe's.
        steps: Scales the recipe to this many environment steps.
        minutes: A budget of CPU time, in place of the recipe's steps.
        rules: A preset or `Rules`, in place of the recipe's.
        callback: Called with each row of the log, as a dict. If it returns `False`, the run is
            validated and saved, and stops. It can be resumed.
        resume: Whether to continue the run that is there.
        device: A torch device, or `"auto"`.
        threads: The number of threads that torch uses during the run.
        workers: The number of processes that share a self-play run.
        tensorboard: Whether to write TensorBoard logs beside the CSV file.
        progress: Whether to draw a bar on standard error.
    """
    if follow_if_launched(workers):
        sys.exit()  # The rest of the user's script is for the leader alone.
    request = Request(
        recipe=recipe,
        out=Path(out),
        seeds=() if seed is None else (seed,),
        steps=steps,
        minutes=minutes,
        rules=rules,
        resume=resume,
    )
    options = RunOptions(
        resume=resume,
        device=device,
        threads=threads,
        workers=workers,
        tensorboard=tensorboard,
        progress=progress,
        callback=callback,
    )
    (trained,) = run(plan(request), options)
    return trained


def run(
    curricula: Sequence[Curriculum], options: RunOptions, *, ray: str | None = None
) -> Iterator[Trained]:
    """Carry out a plan, and yield each run's result.

    `options.workers` share the one curriculum's runs, or else take a curriculum each. A missed gate
    ends its own curriculum, and is raised once the others have ended too.
    """
    check_workers(options.workers, ray)
    side_by_side = 1
    if len(curricula) > 1:
        if options.workers > 1 and is_torchelastic_launched():
            raise ValueError("The processes of torchrun share one run, so give only one --seed.")
        side_by_side = options.workers
        options = replace(options, workers=1)
    if side_by_side > 1 or ray is not None:
        options = replace(options, progress=False)
    if ray is not None:
        # Ray runs a task again when its worker dies, and that must pick up the run.
        options = replace(options, resume=True)

    task = partial(_run_curriculum, options=options)
    outcomes = run_tasks(task, curricula, workers=side_by_side, ray=ray)
    shortfalls = []
    for curriculum, results in zip(curricula, outcomes, strict=True):
        yield from results
        last = results[-1]
        last_recipe = curriculum[len(results) - 1].recipe
        if len(curriculum) > 1 and _misses_gate(last_recipe, last):
            gate = last_recipe.validation.gate
            shortfalls.append(f"{last.checkpoint} is short of its gate of {gate:.1%}.")
    if shortfalls:
        advice = "To train a level on, use --level with --from those weights and another --out."
        raise ValueError(" ".join([*shortfalls, advice]))


def _run_curriculum(curriculum: Curriculum, options: RunOptions) -> list[Trained]:
    results = []
    for recipe, folder in curriculum:
        results.append(run_recipe(recipe, folder, options))
        if _misses_gate(recipe, results[-1]):
            break
    return results


def _misses_gate(recipe: Recipe, trained: Trained) -> bool:
    return not recipe.solo and trained.score < recipe.validation.gate
