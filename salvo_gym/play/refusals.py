"""Why a person's move is not allowed. The engine decides that; this only finds the words."""

from itertools import product

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name, encode_action
from salvo_gym.engine.fleets import Cell, Placement, ship_cells
from salvo_gym.engine.view import View
from salvo_gym.render.words import ship_name


class RefusedError(ValueError):
    """A slip by the person playing. It is explained to them, and costs nothing."""


def is_legal(view: View, move: Move) -> bool:
    try:
        action = encode_action(view.rules, move)
    except ValueError:
        return False
    return bool(view.shots_left and view.action_mask[action])


def why_illegal(view: View, move: Move) -> str:
    if view.placing:
        ship = len(view.fleet)
        if isinstance(move, Reposition) and move.ship == ship:
            return why_misplaced(view, ship, move.to)
        return f"You must place {ship_name(view.rules, ship)} first."
    match move:
        case Fire(cell):
            return f"You have already fired at {cell_name(cell)}."
        case Ping(cell):
            return why_no_sonar(view) or (
                f"A ping at {cell_name(cell)} would tell you nothing: "
                "its whole window is scanned or fired at."
            )
        case Reposition(ship, to):
            return why_immovable(view, ship) or why_misplaced(view, ship, to)


def why_no_sonar(view: View) -> str | None:
    if not view.rules.sonar:
        return "These rules have no sonar."
    return "You have no pings left." if view.pings_left == 0 else None


def why_no_reposition(view: View) -> str | None:
    if not view.rules.reposition:
        return "These rules have no reposition."
    if view.solo:
        return "Nobody repositions in solo play."
    if not view.reposition_left:
        return "You have used your one reposition."
    if view.has_shot:
        return "A ship can move only before the first shot of a turn."
    return None


def why_immovable(view: View, ship: int) -> str | None:
    if reason := why_no_reposition(view):
        return reason
    if not view.afloat[ship]:
        return f"You can't move {ship_name(view.rules, ship)}: it is sunk."
    return None


def why_misplaced(view: View, ship: int, to: Placement) -> str:
    rules = view.rules
    cells = ship_cells(to, rules.fleet[ship])
    refusal = f"You can't put {ship_name(rules, ship)} there"
    if any(row >= rules.rows or col >= rules.cols for row, col in cells):
        return f"{refusal}: it would leave the board."
    distances = {
        ship_name(rules, other): _distance(cells, ship_cells(placement, rules.fleet[other]))
        for other, placement in enumerate(view.fleet)
        if other != ship
    }
    overlapped = [name for name, distance in distances.items() if distance == 0]
    if overlapped:
        return f"{refusal}: {overlapped[0]} is in the way."
    touched = [name for name, distance in distances.items() if distance == 1]
    if touched and not rules.touching:
        return f"{refusal}: it would touch {touched[0]}. Even corners count."
    if to == view.fleet[ship]:
        return f"{refusal}: it is there already."
    fired = [cell_name(cell) for cell in cells if view.own_waters.fired[cell]]
    return f"{refusal}: the enemy has fired at {', '.join(fired)}."


def _distance(cells: list[Cell], others: list[Cell]) -> int:
    """The gap between two ships: 0 if they overlap, and 1 if they touch, even at a corner."""
    return min(
        max(abs(row - other_row), abs(col - other_col))
        for (row, col), (other_row, other_col) in product(cells, others)
    )
