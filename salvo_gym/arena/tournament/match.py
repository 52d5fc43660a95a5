"""One match of a tournament, or one entrant's solo games."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.records import Record
from salvo_gym.arena.tournament.feedback import Notes, Observer
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View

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
        had_a_stop: Whether a player hung, or its process ended.
    """

    key: uuid.UUID
    match: Match | None
    sheet: Sheet
    records: bytes
    had_a_stop: bool


def play_fixture(fixture: Fixture) -> Report:
    """A tied match takes one more game."""
    pairing = fixture.pairing
    if pairing.solo:
        pairing = replace(pairing, entrants=(_or_refusing(pairing.entrants[0], pairing.rules),))
    observer = Observer(len(pairing.entrants))
    wins = [0, 0]
    forfeits = [0, 0]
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

    sheet = Sheet.of(records(), observer)
    score = {"wins": wins, "forfeits": forfeits, "reasons": reasons}
    place = {"number": fixture.number, "round": fixture.round, "players": list(pairing.names)}
    match = None if pairing.solo else Match.model_validate(place | score)
    return Report(fixture.key, match, sheet, b"".join(lines), observer.saw_a_stop)


def _or_refusing(entrant: Entrant, rules: Rules) -> Entrant:
    """Solo games have no volley. An agent that refuses to play without it forfeits them."""
    try:
        with logging_to(bytearray()):
            entrant.load(rules)
    except ValueError as refusal:
        return Entrant(_Refusing(str(refusal)), name=entrant.name)
    return entrant


@dataclass
class _Refusing:
    reason: str

    def act(self, view: View) -> int:
        raise ChildProcessError(self.reason)
