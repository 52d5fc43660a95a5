"""The record file of a person's match, which `salvo play` rewrites after every move."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from salvo_gym.arena.records import Record, read_records
from salvo_gym.atomic import replacing
from salvo_gym.engine.events import Event
from salvo_gym.files import check_writable
from salvo_gym.players.registry import AGENT_NAMES

# The seats, and the person's name in a record.
HUMAN = 0
OPPONENT = 1
HUMAN_NAME = "human"


class MatchFile:
    """A file that another terminal may have open too. `earlier` has the games that were resumed."""

    def __init__(self, path: Path, earlier: Sequence[Record], *, overwrite: bool) -> None:
        check_writable(path, overwrite=overwrite)
        self._path = path
        self._sources = [record.source for record in earlier]
        self._last_seen = self._read()
        self._last_offered: bytes | None = None

    def save(self, records: list[Record]) -> None:
        """Replace the file's games, unless they are the same as at the last call."""
        documents = [record.to_json() for record in records]
        for game, source in enumerate(self._sources[: len(documents)]):
            documents[game] = _with_unknown_keys(documents[game], source)
        contents = "".join(f"{json.dumps(document)}\n" for document in documents).encode()

        if contents == self._last_offered:
            return
        self._last_offered = contents
        if self._read() not in (self._last_seen, b""):
            raise ValueError(
                f"{self._path} was changed elsewhere, so your last move was not saved. "
                "To go on from the file, open it again with --resume."
            )
        with replacing(self._path) as file:
            file.write(contents)
        self._last_seen = contents

    def _read(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b""


def _with_unknown_keys(document: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
    """Put back the keys that a user or another program added to a game, or to its events."""
    events = list(document["events"])
    for index, (event, stored) in enumerate(zip(events, source.get("events", ()), strict=False)):
        if not _is_same_move(event, stored):
            break  # It was taken back, so the notes from here on are about other moves.
        events[index] = stored | event
    return source | document | {"events": events}


def _is_same_move(event: Event, stored: Event) -> bool:
    # A stored orientation may be in small letters.
    return all(str(stored.get(key)).lower() == str(value).lower() for key, value in event.items())


def games_to_resume(path: Path, opponent: str | None) -> tuple[list[Record], str]:
    """A person's recorded games, and the opponent to go on against."""
    records = list(read_records(path))
    if not records:
        raise ValueError(f"{path} holds no game to resume.")
    if any(game.players[HUMAN] != HUMAN_NAME or game.solo or game.forfeit for game in records):
        raise ValueError(f"{path} wasn't recorded by salvo play. To watch it, use salvo replay.")
    recorded = records[-1].players[OPPONENT]
    # A record may be anybody's, so a path, a module or a command that it names is never loaded.
    if opponent is None and recorded.lower() not in AGENT_NAMES:
        raise ValueError(
            f"The opponent in {path}, {recorded!r:.200}, doesn't come with Salvo. "
            "If you trust it, name it with --opponent."
        )
    if opponent is not None and not _is_same_agent(recorded, opponent):
        raise ValueError(
            f"{path} is a game against {recorded!r:.200}, not {opponent!r}. "
            "To play another opponent, start a new game."
        )
    return records, recorded if opponent is None else opponent


def _is_same_agent(recorded: str, given: str) -> bool:
    if recorded.lower() in AGENT_NAMES:
        return given.lower() == recorded.lower()
    if not os.path.exists(given):  # noqa: PTH110  (Path.exists raises on a name that is too long.)
        return given == recorded
    if os.path.exists(recorded):  # noqa: PTH110
        return Path(given).samefile(recorded)
    # The game was begun in another folder, or the agent's file has moved since.
    return Path(given).name == Path(recorded).name
