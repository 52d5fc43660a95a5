"""Moves by name, and their numbers in the action space."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleets import Cell, Placement, check_cell, check_placement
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
    """A move of one's own ship, named by its index in `Rules.fleet`."""

    ship: int
    to: Placement


Move: TypeAlias = Fire | Ping | Reposition


def encode_action(rules: str | Rules, move: Move | int) -> int:
    """The number of a move. A number is checked against the action space, and passes through."""
    rules = Rules.of(rules)
    match move:
        case Fire(cell):
            plane, (row, col) = 0, check_cell(rules, cell, "A shot")
        case Ping(cell):
            if not rules.sonar:
                raise ValueError("These rules have no sonar.")
            plane, (row, col) = 1, check_cell(rules, cell, "A ping")
        case Reposition(ship, to):
            if not rules.reposition:
                raise ValueError("These rules have no reposition.")
            ship = whole_number("A reposition's ship", ship, 0, len(rules.fleet) - 1)
            row, col, orientation = check_placement(rules, to, "A reposition")
            plane = 1 + bool(rules.sonar) + 2 * ship + (orientation == "V")
        case _:
            return check_action(move, rules.action_count)
    return (plane * rules.rows + row) * rules.cols + col


def decode_action(rules: str | Rules, action: int) -> Move:
    """The move that an action's number stands for."""
    rules = Rules.of(rules)
    plane, cell = divmod(check_action(action, rules.action_count), rules.cells)
    row, col = divmod(cell, rules.cols)
    if plane == 0:
        return Fire((row, col))
    if plane == 1 and rules.sonar:
        return Ping((row, col))
    ship, vertical = divmod(plane - 1 - bool(rules.sonar), 2)
    return Reposition(ship, (row, col, "V" if vertical else "H"))


def check_action(action: Any, action_count: int) -> int:
    return whole_number("An action", action, 0, action_count - 1)


def cell_name(cell: Cell) -> str:
    """A cell as people read it: `(1, 6)` is `B7`."""
    return f"{chr(ord('A') + cell[0])}{cell[1] + 1}"
