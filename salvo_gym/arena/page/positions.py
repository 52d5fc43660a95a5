"""A recorded game as the page's script wants it: every position, and words for every move.

An area is a rectangle of cells, as `[top, left, bottom, right]` with both ends included.
"""

import re
from typing import Any

from salvo_gym.arena.records import Record
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Cell, ship_cells
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.render.boards import spectator_board
from salvo_gym.render.scene import Board, Mark, Outline, Scene
from salvo_gym.render.words import count, narrate, ship_name
from salvo_gym.text import printable

MARKS = tuple(Mark)  # A position gives each cell's mark as one digit: its index here.
_DIGITS = {mark: str(index) for index, mark in enumerate(MARKS)}
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def bidi_isolated(name: str) -> str:
    """`name` in Unicode's direction marks, or "0-3" would read "3-0" after an Arabic name."""
    return f"\N{FIRST STRONG ISOLATE}{_DIRECTION_CONTROLS.sub('', name)}\N{POP DIRECTIONAL ISOLATE}"


def outcome(record: Record) -> str:
    """How the game ended, in a few words."""
    names = _names(record)
    if record.forfeit:
        return f"{names[record.forfeit.player]} forfeited"
    if _is_unfinished(record):
        return "unfinished"
    return f"{names[record.winner == 1]} won"


def positions(record: Record) -> dict[str, Any]:
    """The boards before the first move and after each. Player 0's own waters come first."""
    rules = record.rules
    names = _names(record)
    owners = [1] if record.solo else [0, 1]
    boards: dict[int, Board] = {}
    drawings: dict[int, dict[str, Any]] = {}
    vacated: dict[int, list[int]] = {}  # The area that each owner's reposition left.
    frames = []
    for event, game in zip([None, *record.events], record.replay(), strict=True):
        if event and event["move"] == "reposition":
            old_cells, _ = _old_and_new_cells(record, event)
            vacated[event["player"]] = [*old_cells[0], *old_cells[-1]]
        for owner in owners:
            if event and event["player"] == owner and event["move"] == "fire":
                continue  # A shot changes nothing on the side that fires it.
            boards[owner] = spectator_board(game, 1 - owner, names)
            drawings[owner] = _drawing(boards[owner], rules) | {"vacated": vacated.get(owner)}
        frames.append(
            {
                "boards": list(drawings.values()),
                "news": _news(record, event, names) if event else f"{names[record.first]} starts.",
                "change": _change(event, boards) if event else None,
            }
        )
    legend = [mark.value for mark in Scene(rules, tuple(boards.values()), "").legend]
    if rules.reposition and not record.solo:
        legend.append("reposition")
    return {
        "rows": rules.rows,
        "cols": rules.cols,
        "rules": str(rules),
        "titles": [board.title for board in boards.values()],
        "legend": legend,
        "frames": frames,
        "result": _result(record, game, names),
    }


def _names(record: Record) -> list[str]:
    first, second = record.players
    if first == second:
        return [f"{bidi_isolated(first)} 1", f"{bidi_isolated(second)} 2"]
    return [bidi_isolated(first), bidi_isolated(second)]


def _drawing(board: Board, rules: Rules) -> dict[str, Any]:
    marks = ["."] * rules.cells
    for (row, col), mark in board.marks.items():
        marks[row * rules.cols + col] = _DIGITS[mark]
    return {
        "marks": "".join(marks),
        "ships": [[*ship.cells[0], *ship.cells[-1], ship.is_sunk] for ship in board.ships],
        "outlines": [_area(outline) for outline in board.outlines],
        "supplies": board.supplies,
    }


def _area(outline: Outline) -> list[int]:
    return [*outline.first, *outline.last]


def _change(event: Event, boards: dict[int, Board]) -> dict[str, Any]:
    """Which board the move was made on, and where. `boards` has each owner's after the move."""
    is_reposition = event["move"] == "reposition"
    owner = event["player"] if is_reposition else 1 - event["player"]
    change = {"move": event["move"], "board": list(boards).index(owner)}
    if event["move"] == "pass":
        return change
    # A board's outlines are its owner's reposition, and then the enemy's latest turn in order.
    outline = boards[owner].outlines[0 if is_reposition else -1]
    return change | {"area": _area(outline), "cell": outline.centre}


def _news(record: Record, event: Event, names: list[str]) -> str:
    name = names[event["player"]]
    if event["move"] == "pass":
        return f"{name} made an illegal move, which wastes the shot."
    if event["move"] == "reposition":
        old, new = (_span(cells) for cells in _old_and_new_cells(record, event))
        return f"{name} moved {ship_name(record.rules, event['ship'])} from {old} to {new}."
    return narrate(record.rules, name, [event])


def _old_and_new_cells(record: Record, reposition: Event) -> tuple[list[Cell], list[Cell]]:
    ship = reposition["ship"]
    length = record.rules.fleet[ship]
    # A player repositions once, so until then the ship lay where it began.
    old_placement = record.fleets[reposition["player"]][ship]
    return ship_cells(old_placement, length), ship_cells(reposition["to"], length)


def _span(cells: list[Cell]) -> str:
    return f"{cell_name(cells[0])}\N{EN DASH}{cell_name(cells[-1])}"


def _is_unfinished(record: Record) -> bool:
    return record.winner is None or (record.solo and record.winner == 1)


def _result(record: Record, end: Game, names: list[str]) -> str:
    if forfeit := record.forfeit:
        return f"{names[forfeit.player]} forfeits. {printable(forfeit.reason)}"
    if _is_unfinished(record):
        return "The game was left unfinished."
    winner = int(record.winner == 1)
    return f"{names[winner]} wins in {count(end.view(winner).turns, 'turn')}."
