"""A list of enemy fleets, from a JSON file or from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.files import MEGABYTE, check_format, read_json

FORMAT = 1
SIZE_LIMIT = 16 * MEGABYTE


def read_fleets(source: str | os.PathLike[str] | Sequence[Any], rules: Rules) -> tuple[Fleet, ...]:
    """The fleets, checked against `rules`, or a `ValueError` that names the one at fault."""
    fleets: Any = source
    name = "fleets"
    if isinstance(source, str | os.PathLike):
        fleets, name = read_json(Path(source), "the fleet file", SIZE_LIMIT), os.fspath(source)
    if isinstance(fleets, dict):  # A bare list has no room for a version, and counts as format 1.
        check_format(fleets, FORMAT, name)
        fleets = fleets.get("fleets")
    if not isinstance(fleets, list | tuple) or not fleets:
        raise ValueError(f'{name} must be a list of one or more fleets: [[[0, 0, "H"], ...], ...].')
    checked = []
    for number, fleet in enumerate(fleets, 1):
        try:
            checked.append(check_fleet(rules, fleet))
        except ValueError as error:
            raise ValueError(f"{name}, fleet {number}: {error}") from error
    return tuple(checked)
