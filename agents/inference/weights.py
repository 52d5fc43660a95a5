"""Arithmetic on the weights of placements, particles and cells."""

from typing import Annotated, Protocol, TypeAlias, TypeVar

import numpy as np

from salvo_gym.engine.kernels.keys import below
from salvo_gym.engine.kernels.state import Key
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.jit import jit

Real: TypeAlias = Annotated[float, np.float64]

# Chances become whole numbers that sum to about this, which leaves room in 32 bits for a bonus.
CERTAIN = 1 << 24
_RESOLUTION = 1 << 30


class _HasWeight(Protocol):
    weight: Real


Weighted = TypeVar("Weighted", bound=_HasWeight)
Number = TypeVar("Number", int, float)


@jit
def normalise(weighted: Items[Weighted], start: int, stop: int, wanted: float) -> float:
    """Scale some weights so that they sum to `wanted`, and return what they summed to."""
    total = 0.0
    for index in range(start, stop):
        total += weighted[index].weight
    for index in range(start, stop):
        weighted[index].weight /= total / wanted
    return total


@jit
def add_to_cells(values: Items[Number], cells: Bitboard, amount: Number) -> None:
    """Cell by cell, which beats `add_weight` on the few cells of a ship or two."""
    while cells:
        values[first(cells)] += amount
        cells = without_first(cells)


@jit
def fraction(key: Key) -> float:
    """A uniform number strictly between 0 and 1."""
    return (below(key, _RESOLUTION) + 0.5) / _RESOLUTION
