"""A method is one agent, or several runs that differ only in their training seed."""

import csv
import glob
import io
import math
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias

from salvo_gym.arena.sources import (
    DESCRIPTION,
    RUN_CONFIG,
    RUN_LOG,
    AgentSource,
    path_of,
    run_folder,
)
from salvo_gym.files import MEGABYTE, read_json, read_text

MethodSource: TypeAlias = AgentSource | Sequence[AgentSource]

_PER_RUN = ("seed", "start")  # The keys of a recipe in which one method's runs may differ.


class Curve(NamedTuple):
    """A run's validation scores, and the training steps at which they were taken."""

    steps: list[float]
    scores: list[float]


def runs_of(method: MethodSource) -> list[AgentSource]:
    """The agents in a list, in a folder of runs, or that a pattern matches; or the one agent."""
    if isinstance(method, Sequence) and not isinstance(method, str):
        if not method:
            raise ValueError("A method needs at least one run.")
        return list(method)
    path = path_of(method)
    if path is None and isinstance(method, str) and "*" in method and not method.startswith("cmd:"):
        pattern = os.path.expanduser(method)  # noqa: PTH111  (Quotes keep the shell from it.)
        if matches := sorted(glob.glob(pattern)):  # noqa: PTH207  (It may be absolute.)
            return list(matches)
        raise ValueError(f"Nothing matches {method!r}.")
    if path is None or not path.is_dir() or _is_run(path):
        return [method]
    runs = sorted(filter(_is_run, path.iterdir()))
    _check_one_recipe(path, runs)
    return list(runs) or [method]


def curve_of(run: AgentSource) -> Curve | None:
    """The learning curve of a run, or of the run that holds a checkpoint."""
    if (path := path_of(run)) is None:
        return None
    folder = run_folder(path)
    own_log = folder / RUN_LOG
    rounds = sorted(folder.glob(f"round-*/{RUN_LOG}"), key=lambda log: (len(str(log)), log))
    curve, steps_before = Curve([], []), 0.0
    for log in [own_log] if own_log.is_file() else rounds:  # A league has rounds.
        for steps, score in _read_log(log):
            curve.steps.append(steps_before + steps)
            curve.scores.append(score)
        steps_before = max(curve.steps, default=0.0)
    return curve if curve.steps else None


def _read_log(path: Path) -> list[tuple[float, float]]:
    rows = csv.DictReader(io.StringIO(read_text(path, "the log", 256 * MEGABYTE)))
    try:
        if "steps" not in (rows.fieldnames or ()):
            raise ValueError("it has no such column as steps")
        points = [(float(r["steps"]), float(r["validation"])) for r in rows if r.get("validation")]
    except (ValueError, TypeError, csv.Error) as error:
        raise ValueError(f"Can't read the log {path}, line {rows.line_num}: {error}.") from error
    return sorted(point for point in points if all(map(math.isfinite, point)))


def _is_run(folder: Path) -> bool:
    signs = (RUN_CONFIG, DESCRIPTION, f"best/{DESCRIPTION}")
    return any((folder / sign).is_file() for sign in signs)


def _check_one_recipe(folder: Path, runs: list[Path]) -> None:
    """The stages of a curriculum, say, would pass for seeds, and their mean would say nothing."""
    recipes = {run: _recipe(run) for run in runs if (run / RUN_CONFIG).is_file()}
    for (one, recipe), (other, others) in pairwise(recipes.items()):
        for key in sorted({*recipe, *others}.difference(_PER_RUN)):
            if recipe.get(key) != others.get(key):
                raise ValueError(
                    f"{folder} is not one method: {one.name} and {other.name} differ in {key!r}. "
                    f"Name its runs one by one, or pool them as '{folder / '*'}'."
                )


def _recipe(run: Path) -> dict[str, object]:
    config = read_json(run / RUN_CONFIG, "the run", MEGABYTE)
    recipe = config.get("recipe") if isinstance(config, dict) else None
    if not isinstance(recipe, dict):
        raise ValueError(f"The run {run / RUN_CONFIG} has no recipe.")
    return recipe
