"""Moves by name, and their numbers in the action space."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.action_planes import FORCED_PASS
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleets import (
    Cell,
    Placement,
    check_cell,
    check_placement,
    decode_placement,
    encode_cell,
    encode_placement,
)
from salvo_gym.engine.rules import Rules


@dataclass(frozen=True)
class Fire:
    """A shot at a cell of the enemy's grid."""

    cell: Cell


@dataclass(frozen=True)
class Ping:
    """A sonar reading of the 3x3 window around a cell."""

    cell: Cell


@dataclass(frozen=True)
class Reposition:
    """A move of one's own ship, named by its index in `Rules.fleet`. It also places one."""

    ship: int
    to: Placement


Move: TypeAlias = Fire | Ping | Reposition


def encode_action(rules: str | Rules, move: Move | int) -> int:
    """The number of a move. A number is checked against the action space, and passes through."""
    rules = Rules.of(rules)
    match move:
        case Fire(cell):
            return encode_cell(rules, check_cell(rules, cell, "A shot"))
        case Ping(cell):
            if not rules.sonar:
                raise ValueError("These rules have no sonar.")
            centre = encode_cell(rules, check_cell(rules, cell, "A ping"))
            return rules.actions.ping(centre)
        case Reposition(ship, to):
            if not rules.actions.ships:
                raise ValueError("These rules have no reposition.")
            ship = whole_number("A reposition's ship", ship, 0, len(rules.fleet) - 1)
            placement = check_placement(rules, ship, to, "A reposition")
            return rules.actions.place(ship, encode_placement(rules, placement))
    return check_action(move, rules.action_count)


def decode_action(rules: str | Rules, action: int) -> Move:
    """The move that an action's number stands for."""
    rules = Rules.of(rules)
    action = check_action(action, rules.action_count)
    if action == FORCED_PASS:
        raise ValueError("This action is a pass, which stands for no move.")
    planes = rules.actions
    if action >= planes.attacks:
        ship, placement = planes.placement_of(action)
        return Reposition(ship, decode_placement(rules, placement))
    cell = divmod(planes.cell_of(action), rules.cols)
    return Fire(cell) if action < planes.cells else Ping(cell)


def passing_action(action_mask: NDArray[np.bool_]) -> int:
    """An action that wastes the shot: any illegal one, or `FORCED_PASS` if all are legal."""
    return FORCED_PASS if action_mask.all() else int(action_mask.argmin())


def is_allowed(action_mask: NDArray[np.bool_], action: int) -> bool:
    """Whether a checked action is legal."""
    return action != FORCED_PASS and bool(action_mask[action])


def check_action(action: Any, action_count: int) -> int:
    """An action in the action space, or `FORCED_PASS`, as an int."""
    if isinstance(action, int | np.integer) and action == FORCED_PASS:
        return FORCED_PASS
    return whole_number("An action", action, 0, action_count - 1)


def check_actions(
    actions: ArrayLike,
    count: int,
    action_count: int,
    needed: NDArray[np.bool_] | None = None,
) -> NDArray[np.int64]:
    """A checked copy of `count` actions, for kernels. Those that aren't `needed` may be any."""
    given = np.asarray(actions)
    if given.shape != (count,) or (count and given.dtype.kind not in "iu"):
        raise ValueError(
            f"Expected {count} whole numbers as actions, "
            f"not an array of {given.dtype} with shape {given.shape}."
        )
    checked = given.astype(np.int64)
    outside = checked.view(np.uint64) >= action_count  # Negative numbers wrap to large ones.
    if needed is not None:
        outside &= needed
    if np.count_nonzero(outside):  # Several times faster than any().
        for action in given[outside].tolist():
            check_action(action, action_count)
    return checked


def cell_name(cell: Cell) -> str:
    """A cell as people read it: `(1, 6)` is `B7`."""
    row, col = cell[:2]  # A placement is named by its top-left cell.
    letter = chr(ord("A") + row)
    return f"{letter}{col + 1}"
