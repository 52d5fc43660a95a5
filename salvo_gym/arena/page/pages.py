"""Fills a template, and packs recorded games into it."""

import base64
import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from salvo_gym.arena.page.positions import MARKS, bidi_isolated, outcome, positions
from salvo_gym.arena.records import Record, read_record
from salvo_gym.render import theme
from salvo_gym.render.words import count

# These bound the page's size and the time to make it. Each playlist has an equal share of them.
MAX_BYTES = 6_000_000
MAX_MOVES = 150_000

_TEMPLATES = Environment(
    loader=PackageLoader("salvo_gym.arena.page", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["counted"] = count
_TEMPLATES.filters["bidi_isolated"] = bidi_isolated
_COLOURS = {
    name.lower().replace("_", "-"): "#{:02x}{:02x}{:02x}".format(*colour)
    for name, colour in vars(theme).items()
    if isinstance(colour, tuple) and isinstance(colour[0], int)
}


@dataclass(frozen=True)
class Playlist:
    """Some games of a record file, which the viewer opens together. Games count from 1.

    Attributes:
        address: Its name in the page's address: the first part of `#match-12/game-4/move-20`.
        required: The games that the page must hold. There is at least one.
        optional: Others, which it holds while there is room, the most wanted first.
        total: How many games they were chosen from, if the page should say so.
    """

    address: str
    title: str
    path: Path
    required: Sequence[int]
    optional: Sequence[int] = ()
    total: int | None = None


def replay_page(path: Path, game: int) -> str:
    """The HTML of a page with one game of a record file."""
    record = read_record(path, game)
    first, second = map(bidi_isolated, record.players)
    title = f"{first}, solo" if record.solo else f"{first} against {second}"
    return render_page("replay.html", [Playlist("", title, path, [game])], title=title)


def render_page(template: str, playlists: Sequence[Playlist], **context: object) -> str:
    packed = {each.address: _pack_playlist(each, 1 / len(playlists)) for each in playlists}
    marks = [mark.value for mark in MARKS]
    return _TEMPLATES.get_template(template).render(
        playlists=packed, colours=_COLOURS, marks=marks, **context
    )


def _pack_playlist(playlist: Playlist, share: float) -> dict[str, Any]:
    games: dict[int, dict[str, Any]] = {}
    size = 0
    moves = 0
    for number in dict.fromkeys([*playlist.required, *playlist.optional]):
        record = read_record(playlist.path, number)
        moves += len(record.events)
        if number not in playlist.required:
            expected_size = size + size / len(games)
            if moves > share * MAX_MOVES or expected_size > share * MAX_BYTES:
                break
        data = _compressed_positions(record)
        games[number] = {"number": number, "outcome": outcome(record), "data": data}
        size += len(data)
    return {
        "title": playlist.title,
        "file": f"{playlist.path.parent.name}/{playlist.path.name}" if playlist.total else None,
        "total": playlist.total,
        "games": [games[number] for number in sorted(games)],
    }


def _compressed_positions(record: Record) -> str:
    # Each position is much like the last, so they compress well.
    compressed = gzip.compress(json.dumps(positions(record)).encode(), mtime=0)
    return base64.b64encode(compressed).decode()
