"""Wording and checks that refusals share."""

import difflib
import operator
from collections.abc import Iterable
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unknown(kind: str, name: object, choices: Iterable[str]) -> ValueError:
    """The error for a name that isn't one of `choices`, with the nearest one suggested."""
    names = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


class KeywordError(TypeError, ValueError):
    """Other libraries probe for Python's own `TypeError`, and Salvo refuses with `ValueError`."""


def unknown_keyword(name: str, choices: Iterable[str]) -> KeywordError:
    return KeywordError(
        f"Got an unexpected keyword argument {name!r}. {unknown('option', name, choices)}"
    )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. NumPy integers pass; bools and floats don't."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return number


def as_indices(which: Any, size: int) -> NDArray[np.int64]:
    """Checked positions among `size`, from one, a sequence, a slice, a mask, or `None` for all."""
    if which is None:
        return np.arange(size, dtype=np.int64)
    indices = np.atleast_1d(np.arange(size)[_as_selection(which, size)])
    if indices.ndim != 1:
        raise ValueError(
            f"Expected a flat list of indices or bools, not {indices.ndim} dimensions."
        )
    return np.ascontiguousarray(indices, np.int64)


def _as_selection(which: Any, size: int) -> Any:
    if isinstance(which, slice | EllipsisType):
        return which
    if isinstance(which, tuple) and len(which) == 1:  # As from np.nonzero.
        return _as_selection(which[0], size)
    chosen = np.asarray(which)  # NumPy itself would take a tuple's items for separate axes.
    is_bytes = chosen.dtype in (np.int8, np.uint8) and chosen.shape == (size,)
    if is_bytes and size and np.isin(chosen, (0, 1)).all():
        raise ValueError(
            f"An array of {size} zeros and ones as {chosen.dtype} could be a mask or indices. "
            "Give it as astype(bool) for a mask, or astype(int) for indices."
        )
    return chosen if chosen.size or chosen.dtype == np.bool_ else chosen.astype(np.int64)
