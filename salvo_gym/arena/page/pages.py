"""Fills a template, and packs recorded games into it."""

import base64
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from salvo_gym.arena.records import Record, read_record
from salvo_gym.engine.game import Game
from salvo_gym.render import theme
from salvo_gym.render.boards import spectator_board
from salvo_gym.render.scene import Board, Mark, Scene
from salvo_gym.render.words import count, narrate
from salvo_gym.text import printable

# Each reel has its first game. It has more while they fit its share of these, which bound the
# page's size and the time to make it.
BYTES, MOVES = 6_000_000, 150_000

_TEMPLATES = Environment(
    loader=PackageLoader("salvo_gym.arena.page", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_COLOURS = {
    name.lower().replace("_", "-"): "#{:02x}{:02x}{:02x}".format(*colour)
    for name, colour in vars(theme).items()
    if isinstance(colour, tuple) and isinstance(colour[0], int)
}
_MARK_CODES = {mark: str(code) for code, mark in enumerate(Mark)}


@dataclass(frozen=True)
class Reel:
    """Some games of a record file, which the viewer opens together.

    Attributes:
        key: What the template calls it.
        games: Each one's number in the file, and the move to open it at.
    """

    key: str
    title: str
    path: Path
    games: Sequence[tuple[int, int]]


def render_page(template: str, reels: Sequence[Reel], **context: object) -> str:
    shown = [reel for reel in reels if reel.games and reel.path.exists()]
    packed = {reel.key: _pack(reel, 1 / len(shown)) for reel in shown}
    return _TEMPLATES.get_template(template).render(
        reels=packed, colours=_COLOURS, marks=[mark.value for mark in Mark], **context
    )


def _pack(reel: Reel, share: float) -> dict[str, Any]:
    games: list[dict[str, Any]] = []
    size = moves = 0
    for number, start in reel.games:
        record = read_record(reel.path, number)
        moves += len(record.events)
        if games and (moves > share * MOVES or size + size / len(games) > share * BYTES):
            break
        # Each position is much like the last, so they compress well.
        data = base64.b64encode(gzip.compress(json.dumps(_film(record)).encode(), mtime=0))
        games.append({"number": number, "start": start, "data": data.decode()})
        size += len(data)
    return {"title": reel.title, "games": games}


def _film(record: Record) -> dict[str, Any]:
    """The boards before the first move and after each, with words for the move and the result."""
    rules, names = record.rules, [printable(name) for name in record.players]
    if names[0] == names[1]:
        names = [f"{names[0]} {number}" for number in (1, 2)]
    attackers = (0,) if record.solo else (1, 0)
    boards: dict[int, Board] = {}
    drawn: dict[int, dict[str, Any]] = {}
    frames = []
    for event, game in zip([None, *record.events], record.replay(), strict=True):
        for attacker in attackers:
            # A shot changes nothing on the side that fires it.
            if not event or event["player"] == attacker or event["move"] != "fire":
                boards[attacker] = spectator_board(game, attacker, names)
                drawn[attacker] = _drawing(boards[attacker], rules.rows, rules.cols)
        news = narrate(rules, names[event["player"]], [event]) if event else ""
        frames.append({"news": news, "boards": list(drawn.values())})
    return {
        "rows": rules.rows,
        "cols": rules.cols,
        "rules": str(rules),
        "titles": [board.title for board in boards.values()],
        "legend": [mark.value for mark in Scene(rules, tuple(boards.values()), "").legend],
        "frames": frames,
        "result": _result(record, game, names),
    }


def _drawing(board: Board, rows: int, cols: int) -> dict[str, Any]:
    marks = ["."] * (rows * cols)
    for (row, col), mark in board.marks.items():
        marks[row * cols + col] = _MARK_CODES[mark]
    return {
        "marks": "".join(marks),
        "ships": [[*ship.placement, ship.length, ship.is_sunk] for ship in board.ships],
        "outlines": [[*outline.first, *outline.last] for outline in board.outlines],
        "supplies": board.supplies,
    }


def _result(record: Record, end: Game, names: list[str]) -> str:
    if forfeit := record.forfeit:
        return f"{names[forfeit.player]} forfeits. {printable(forfeit.reason)}"
    if record.winner is None or (record.solo and record.winner):
        return "The game was left unfinished."
    return f"{names[record.winner]} wins in {count(end.view(record.winner).turns, 'turn')}."
