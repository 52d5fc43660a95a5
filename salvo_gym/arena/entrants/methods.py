"""A method is one agent, or several runs that differ only in their training seed."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

from salvo_gym.files import MEGABYTE, read_json
from salvo_gym.players.registry import AgentSource, StoredAgent, parse_agent
from salvo_gym.players.stored import RUN_CHECKPOINTS, RUN_CONFIG, SIGNS_OF_WEIGHTS

MethodSource: TypeAlias = AgentSource | Sequence[AgentSource]

SIGNS_OF_RUN = (RUN_CONFIG, *SIGNS_OF_WEIGHTS)


def runs_of(method: MethodSource, signs: Sequence[str] = SIGNS_OF_RUN) -> list[AgentSource]:
    """The agents in a list, in a folder of runs, or that a pattern matches; or the one agent.

    A run is a folder that has one of the files in `signs`.
    """
    if isinstance(method, Sequence) and not isinstance(method, str):
        if not method:
            raise ValueError("A method needs at least one run.")
        return list(method)
    spec = parse_agent(method)
    if not isinstance(spec, StoredAgent):
        return [method]
    if isinstance(method, str) and "*" in method and not spec.exists:
        pattern = os.path.expanduser(method)  # noqa: PTH111  (Quotes keep the shell from it.)
        if matches := sorted(glob.glob(pattern)):  # noqa: PTH207  (It may be absolute.)
            return list(matches)
        raise ValueError(f"Nothing matches {method!r}.")

    def is_run(folder: Path) -> bool:
        return any((folder / sign).is_file() for sign in signs)

    if not spec.exists or not spec.path.is_dir() or is_run(spec.path):
        return [method]
    runs = sorted(filter(is_run, spec.path.iterdir()))
    # The stages of a curriculum, say, would pass for seeds, and their mean would say nothing.
    if difference := next(_differences(runs), None):
        raise ValueError(f"{spec} is not one method: {difference}. Name its runs one by one.")
    return list(runs) or [method]


def pooling_notes(methods: Mapping[str, Sequence[AgentSource]]) -> tuple[str, ...]:
    """A pattern or a list pools whatever it names, so a result has to say where that matters."""
    return tuple(
        f"The runs of {name} are not seeds of one method: {difference}."
        for name, runs in methods.items()
        if len(runs) > 1 and (difference := next(_differences(runs), None))
    )


def _differences(runs: Sequence[AgentSource]) -> Iterator[str]:
    folders = [spec.run for spec in map(parse_agent, runs) if isinstance(spec, StoredAgent)]
    recipes = {run: _recipe(run) for run in folders if (run / RUN_CONFIG).is_file()}
    for (one, recipe), (other, other_recipe) in pairwise(recipes.items()):
        common = os.path.commonpath([one.absolute(), other.absolute()])
        names = " and ".join(os.path.relpath(run, common) for run in (one, other))
        for key in sorted({*recipe, *other_recipe}):
            if recipe.get(key) != other_recipe.get(key):
                yield f"{names} differ in {key!r}"


def _recipe(run: Path, later_runs: tuple[Path, ...] = ()) -> dict[str, object]:
    """A run's recipe without its seed. A start from another run is given as that run's recipe.

    So the last stages of a curriculum's seeds are alike, though each starts from its own weights.
    """
    config = read_json(run / RUN_CONFIG, "the run", MEGABYTE)
    recipe = config.get("recipe") if isinstance(config, dict) else None
    if not isinstance(recipe, dict):
        raise ValueError(f"The run {run / RUN_CONFIG} has no recipe.")
    recipe.pop("seed", None)
    start = Path(str(recipe.get("start")))
    seen = (*later_runs, run.resolve())
    if start.name in RUN_CHECKPOINTS:
        # The path was written from the folder where it trained, but stages lie side by side.
        for earlier in (start.parent, run.parent / start.parent.name):
            if (earlier / RUN_CONFIG).is_file() and earlier.resolve() not in seen:
                return recipe | {"start": (start.name, _recipe(earlier, seen))}
    return recipe
