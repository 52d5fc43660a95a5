"""The layout of the action space.

An action is `plane * cells + cell`. The planes are fire, sonar, and "H" and "V" for each ship. A
placement's code is `2 * cell + orientation`, where the cell is the ship's top-left one.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.native.jit import jit

Number = TypeVar("Number", int, NDArray[np.int64])
Rows = TypeVar("Rows", bound=Any)  # Arrays or tensors, whose last axis is the actions.

# An action that is always illegal, for an agent that must waste a shot where every action is legal,
# as at the first shot of `classic`. It is far from the numbers, such as -1, that a faulty agent
# gives and that must be refused.
FORCED_PASS = int.from_bytes(b"PASS")


@dataclass(frozen=True)
class ActionPlanes:
    """Where each kind of move lies among the actions. A shot's action is its cell.

    Attributes:
        cells: The size of a plane.
        attacks: How many actions are shots or pings. They come first.
        ships: How many ships have planes: all of them, or none.
    """

    cells: int
    attacks: int
    ships: int

    @property
    def count(self) -> int:
        return self.attacks + 2 * self.ships * self.cells

    def ping(self, cell: Number) -> Number:
        return ping_action(self, cell)

    def place(self, ship: Number | int, placement: Number) -> Number:
        """The action that puts a ship at a placement, as a reposition or at the start."""
        return ship_action(self, ship, placement)

    def cell_of(self, action: Number) -> Number:
        return action % self.cells

    def placement_of(self, action: Number) -> tuple[Number, Number]:
        """The ship and the placement of an action that is no attack."""
        return ship_and_placement(self, action)

    def shots(self, rows: Rows) -> Rows:
        """Shape `(..., cells)`, of values for all actions, such as masks."""
        return rows[..., : self.cells]  # type: ignore[no-any-return]

    def pings(self, rows: Rows) -> Rows:
        """Shape `(..., cells)`, or `(..., 0)` without sonar."""
        return rows[..., self.cells : self.attacks]  # type: ignore[no-any-return]

    def destinations(self, rows: Rows) -> Rows:
        """Shape `(..., ships, 2, cells)`."""
        shape = (*rows.shape[:-1], self.ships, 2, self.cells)
        return rows[..., self.attacks :].reshape(shape)  # type: ignore[no-any-return]


# Kernels can't call methods, so the arithmetic is in functions that serve both.


@jit
def ping_action(planes: ActionPlanes, cell: Number) -> Number:
    return planes.cells + cell


@jit
def pinged_cell(planes: ActionPlanes, action: int) -> int:
    return action - planes.cells


@jit
def ship_action(planes: ActionPlanes, ship: Any, placement: Number) -> Number:
    cell = placement >> 1
    orientation = placement & 1
    plane: Number = 2 * ship + orientation
    return planes.attacks + plane * planes.cells + cell


@jit
def ship_and_placement(planes: ActionPlanes, action: Number) -> tuple[Number, Number]:
    plane = (action - planes.attacks) // planes.cells
    ship = plane >> 1
    orientation = plane & 1
    cell = action % planes.cells
    return ship, 2 * cell + orientation
