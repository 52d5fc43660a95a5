"""Wording and checks that refusals share."""

import operator
from collections.abc import Iterable
from numbers import Real
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.text import did_you_mean


def unknown(kind: str, name: object, choices: Iterable[str]) -> ValueError:
    """The error for a name that isn't one of `choices`, with the nearest one suggested."""
    names = list(choices)
    hint = did_you_mean(name, names)
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


class KeywordError(TypeError, ValueError):
    """An unknown keyword argument.

    Salvo's refusals are `ValueError`s. This is a `TypeError` too, with Python's own words, because
    TorchRL tries a keyword and goes on only after that error.
    """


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


def real_number(
    name: str, value: Any, low: float, high: float, *, above_low: bool = False
) -> float:
    """`value` as a float from `low` to `high`, but not `low` itself if `above_low`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high or (above_low and value == low):
        bounds = f"above {low:,} and at most {high:,}" if above_low else f"from {low:,} to {high:,}"
        raise ValueError(f"{name} must be a number {bounds}, not {value!r}.")
    return float(value)


def as_indices(which: Any, size: int) -> NDArray[np.int64]:
    """Checked positions among `size`, from one, a sequence, a slice, a mask, or `None` for all."""
    if which is None:
        return np.arange(size, dtype=np.int64)
    selection = _as_selection(which, size)
    indices = np.atleast_1d(np.arange(size)[selection])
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
    if chosen.size == 0 and chosen.dtype != np.bool_:
        return chosen.astype(np.int64)  # An empty list becomes an array of floats.
    return chosen
