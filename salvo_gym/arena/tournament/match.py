"""One match of a tournament, or one entrant's solo games."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.records import Record
from salvo_gym.arena.tournament.feedback import Notes, Observer
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.players.registry import SourceFile
from salvo_gym.players.runner import AroundCalls
from salvo_gym.tracebacks import reason_of, traceback_of

ROUND_ROBIN = "round robin"

_TWO = Field(min_length=2, max_length=2)


class Match(BaseModel):
    """A finished match. Each list has an item for each of the two players.

    Attributes:
        number: From 1, in the order in which the folder first scheduled it.
        reasons: Why the player first forfeited a game, if it did.
    """

    model_config = ConfigDict(frozen=True)

    number: int
    round: str
    players: Annotated[list[str], _TWO]
    wins: Annotated[list[NonNegativeInt], _TWO]
    forfeits: Annotated[list[NonNegativeInt], _TWO]
    reasons: Annotated[list[str | None], _TWO]

    @property
    def winner(self) -> str:
        return self.players[self.wins[1] > self.wins[0]]

    @property
    def loser(self) -> str:
        return self.players[self.wins[1] < self.wins[0]]


class Sheet(BaseModel):
    """All that is kept of a fixture besides its score and its records.

    Attributes:
        notes: For each player.
    """

    notes: list[Notes]

    @classmethod
    def of(cls, records: Iterable[Record], observer: Observer) -> "Sheet":
        for number, record in enumerate(records, 1):
            observer.note(number, record)
        return cls(notes=observer.notes())


@dataclass(frozen=True)
class Fixture:
    """Games to be played. Those that are no match have the number 0."""

    number: int
    round: str
    pairing: Pairing
    key: uuid.UUID = field(default_factory=uuid.uuid4)


@dataclass(frozen=True)
class Report:
    """A played fixture. Solo games have no `match`.

    Attributes:
        key: Its fixture's.
        records: The record file of its games.
        is_abandoned: Whether a player lost every game because it couldn't be loaded or run.
    """

    key: uuid.UUID
    match: Match | None
    sheet: Sheet
    records: bytes
    is_abandoned: bool = False


def play_fixture(fixture: Fixture, watch: AroundCalls = nullcontext) -> Report:
    """A tied match takes one more game."""
    pairing = fixture.pairing
    observer = Observer(len(pairing.entrants), watch)
    wins, forfeits = [0, 0], [0, 0]
    reasons: list[str | None] = [None, None]
    lines = []

    def records() -> Iterator[Record]:
        numbers = range(pairing.games if pairing.solo else pairing.games | 1)
        with closing(play_games(pairing, numbers, around_calls=observer.around_calls)) as chunks:
            for record in (record for chunk in chunks for record in chunk.records()):
                wins[record.winner != 0] += 1
                if forfeit := record.forfeit:
                    forfeits[forfeit.player] += 1
                    reasons[forfeit.player] = reasons[forfeit.player] or forfeit.reason
                lines.append(record.to_line())
                yield record
                if sum(wins) >= pairing.games and wins[0] != wins[1]:
                    return

    try:
        sheet = Sheet.of(records(), observer)
    except BaseException as error:
        player, failure = observer.last_failure or (0, None)
        entrant, is_refusal = pairing.entrants[player], isinstance(error, ValueError)
        # Solo games have no volley, and an agent may refuse to play without it.
        if error is not failure or not (entrant.is_submission or (pairing.solo and is_refusal)):
            raise
        cause = (error.__cause__ if isinstance(entrant.spec, SourceFile) else None) or error
        if is_refusal and cause is error:
            return abandon(fixture, player, str(error), "")
        return abandon(fixture, player, reason_of(cause), traceback_of(cause))
    score = {"wins": wins, "forfeits": forfeits, "reasons": reasons}
    place = {"number": fixture.number, "round": fixture.round, "players": list(pairing.names)}
    match = None if pairing.solo else Match.model_validate(place | score)
    return Report(fixture.key, match, sheet, b"".join(lines))


def abandon(fixture: Fixture, player: int, reason: str, traceback: str) -> Report:
    """The report of a fixture in which `player` forfeits every game before it begins."""
    entrants = tuple(
        Entrant(_Absent(reason, traceback) if seat == player else "random", name=name)
        for seat, name in enumerate(fixture.pairing.names)
    )
    report = play_fixture(replace(fixture, pairing=replace(fixture.pairing, entrants=entrants)))
    return replace(report, is_abandoned=True)


class _Absent:
    def __init__(self, reason: str, traceback: str) -> None:
        self._failure = ChildProcessError(reason)
        self._failure.add_note(traceback)

    def start_match(self, rules: Rules) -> None:
        raise self._failure

    def act(self, view: View) -> int:
        raise self._failure
