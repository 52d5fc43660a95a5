"""Enemy fleets, from a JSON file or from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.files import MEGABYTE, check_format, read_json

FleetSource: TypeAlias = str | os.PathLike[str] | Sequence[object]

FORMAT = 1
SIZE_LIMIT = 16 * MEGABYTE


def read_fleets(source: FleetSource, rules: Rules) -> tuple[Fleet, ...]:
    """The fleets, checked against `rules`, or a `ValueError` that names the one at fault."""
    fleets: Any = source
    name = "fleets"
    if isinstance(source, str | os.PathLike):
        fleets = read_json(Path(source), "the fleet file", SIZE_LIMIT)
        name = os.fspath(source)
    if isinstance(fleets, dict):  # People write these files, so one without a version has format 1.
        check_format({"format": 1} | fleets, FORMAT, name)
        fleets = fleets.get("fleets", fleets.get("fleet"))
    if not isinstance(fleets, list | tuple) or not fleets:
        raise ValueError(f'{name} must be a list of one or more fleets: [[[0, 0, "H"], ...], ...].')
    if _is_placement(fleets[0]):
        fleets = [fleets]
    checked = []
    for number, fleet in enumerate(fleets, 1):
        try:
            checked.append(check_fleet(rules, fleet))
        except ValueError as error:
            raise ValueError(f"{name}, fleet {number}: {error}") from error
    return tuple(checked)


def fleet_files(source: FleetSource | None) -> list[Path]:
    return [Path(source)] if isinstance(source, str | os.PathLike) else []


def _is_placement(value: object) -> bool:
    return isinstance(value, list | tuple) and any(isinstance(part, str) for part in value)
