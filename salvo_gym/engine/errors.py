"""Wording and checks that refusals share."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any


def unknown(kind: str, name: object, choices: Iterable[str]) -> ValueError:
    """The error for a name that isn't one of `choices`, with the nearest one suggested."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. NumPy integers pass; bools and floats don't."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return number
