"""Whole games as JSON Lines. A game that is read has been replayed against the rules."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from salvo_gym.atomic import replacing
from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, passing_action
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.files import (
    MEGABYTE,
    check_format,
    check_writable,
    parse_json,
    reading_text,
)
from salvo_gym.players.runner import Forfeit
from salvo_gym.schema import validated

FORMAT = 1
LINE_LIMIT = MEGABYTE  # The longest game that the rules allow takes less than half of this.
NO_OPPONENT = "nobody"


@dataclass(frozen=True)
class Record:
    """One game, secrets included.

    Attributes:
        fleets: Where the ships lay at the start.
        winner: `None` if the game was left unfinished.
        source: The JSON object that it was read from, with any keys that Salvo doesn't know.
    """

    seed: int
    rules: Rules
    players: tuple[str, str]
    fleets: tuple[Fleet, Fleet]
    first: int
    events: list[Event]
    winner: int | None
    solo: bool = False
    forfeit: Forfeit | None = None
    source: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        game: Game,
        fleets: tuple[Fleet, Fleet],
        players: Sequence[str],
        forfeit: Forfeit | None = None,
    ) -> "Record":
        """The record of `game` so far, which began with `fleets`. Solo play needs one name."""
        events = game.events
        return cls(
            seed=game.seed,
            rules=game.rules,
            players=(players[0], NO_OPPONENT if game.solo else players[1]),
            fleets=fleets,
            first=game.first,
            events=events,
            winner=1 - forfeit.player if forfeit else game.winner,
            solo=game.solo,
            forfeit=forfeit,
        )

    @classmethod
    def from_json(cls, document: Any) -> "Record":
        """Read what `to_json` wrote, or raise a `ValueError` that says what is wrong with it."""
        check_format(document, FORMAT, "The record")
        stored = validated(_Stored, document, "The record")
        rules = Rules.of(**stored.rules)
        game = Game(rules, stored.seed, fleets=stored.fleets, first=stored.first, solo=stored.solo)
        fleets = game.fleets
        for number, event in enumerate(stored.events, 1):
            _replay_event(game, event, number)
        forfeit = Forfeit(**stored.forfeit.model_dump()) if stored.forfeit else None
        record = cls.of(game, fleets, stored.players, forfeit)
        if record.winner != stored.winner:
            said = json.dumps(stored.winner)
            found = json.dumps(record.winner)
            raise ValueError(f"The winner is given as {said}, but the events make it {found}.")
        return replace(record, players=(stored.players[0], stored.players[1]), source=document)

    def to_json(self) -> dict[str, Any]:
        document = {
            "format": FORMAT,
            "seed": self.seed,
            "rules": self.rules.to_json(),
            "players": list(self.players),
            "fleets": [[list(placement) for placement in fleet] for fleet in self.fleets],
            "first": self.first,
            "events": self.events,
            "winner": self.winner,
        }
        if self.solo:
            document["solo"] = True
        if self.forfeit:
            document["forfeit"] = asdict(self.forfeit)
        return document

    def to_line(self) -> bytes:
        return json.dumps(self.to_json()).encode() + b"\n"

    def replay(self) -> Iterator[Game]:
        """The game before the first event, and then after each one. Each is the caller's own."""
        game = Game(self.rules, self.seed, fleets=self.fleets, first=self.first, solo=self.solo)
        yield game.copy()
        for number, event in enumerate(self.events, 1):
            _replay_event(game, event, number)
            yield game.copy()


_Player = Annotated[int, Field(ge=0, le=1)]


class _StoredForfeit(BaseModel):
    player: _Player
    reason: str


class _Stored(BaseModel):
    """The shape of a line. The engine checks what the values mean."""

    seed: int
    rules: dict[str, Any]
    players: Annotated[list[str], Field(min_length=2, max_length=2)]
    fleets: Annotated[list[list[Any]], Field(min_length=2, max_length=2)]
    first: _Player
    events: list[Event]
    winner: _Player | None
    solo: bool = False
    forfeit: _StoredForfeit | None = None


def write_records(
    path: str | os.PathLike[str], records: Iterable[Record], *, overwrite: bool = False
) -> None:
    """Write one game a line, as they come. The file appears only once it is whole."""
    check_writable(Path(path), overwrite=overwrite)
    with replacing(Path(path)) as file:
        for record in records:
            file.write(record.to_line())


def read_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """A file's games, one at a time. A damaged one raises `ValueError` with its line and event."""
    for number, line in _lines(Path(path)):
        yield _parse_line(path, number, line)


def read_record(path: str | os.PathLike[str], game: int = 1) -> Record:
    """A file's `game`-th record, counting from 1, without checking the ones before it."""
    games = 0
    for games, (number, line) in enumerate(_lines(Path(path)), 1):
        if games == game:
            return _parse_line(path, number, line)
    raise ValueError(f"{path} has no game {game}: it holds {games}.")


def _parse_line(path: str | os.PathLike[str], number: int, line: str) -> Record:
    try:
        return Record.from_json(parse_json(line))
    except json.JSONDecodeError as error:
        problem = f"It is not valid JSON ({error}). A record file has one whole game on each line."
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"{path}, line {number}: {problem}")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that aren't blank, with their numbers."""
    with reading_text(path, "the records") as file:
        for number in count(1):
            if not (line := file.readline(LINE_LIMIT + 1)):
                return
            if len(line) > LINE_LIMIT:
                raise ValueError(f"{path}, line {number}: The limit is 1 MB a line.")
            # Joining files leaves their byte-order marks at the starts of lines.
            if line := line.lstrip("\ufeff").strip():
                yield number, line


def _replay_event(game: Game, recorded: Event, number: int) -> None:
    """Make the move of the `number`-th event, or raise `ValueError` if it can't have happened."""
    try:
        played = game.play(_move(game, recorded))
    except ValueError as error:
        raise ValueError(f"Event {number}: {error}") from error
    # The engine has checked `to`, which may be spelled with a small "h" or "v".
    if any(recorded.get(key) != value for key, value in played.items() if key != "to"):
        raise ValueError(
            f"Event {number} is {json.dumps(recorded):.200}, "
            f"but the rules give {json.dumps(played)}."
        )


def _move(game: Game, event: Event) -> Move | int:
    if game.player is None:
        raise ValueError("The game was already over.")
    match event:
        case {"move": "fire", "cell": cell}:
            return Fire(cell)
        case {"move": "sonar", "cell": cell}:
            return Ping(cell)
        case {"move": "reposition", "ship": ship, "to": to}:
            return Reposition(ship, to)
        case {"move": "pass"}:
            # A record doesn't say which illegal move it was, and any one will do.
            return passing_action(game.view(game.player).action_mask)
    raise ValueError(f"{json.dumps(event):.200} is not a shot, a ping, a reposition or a pass.")
