"""One match of a tournament, or one entrant's solo games."""

from contextlib import closing
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.tournament.feedback import Notes, NoteTaker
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
        return self.players[self.wins.index(max(self.wins))]

    @property
    def loser(self) -> str:
        return self.players[self.wins.index(min(self.wins))]


@dataclass(frozen=True)
class Fixture:
    """Games to be played: the match of that number, or one entrant's solo games as number 0."""

    number: int
    round: str
    pairing: Pairing


@dataclass(frozen=True)
class PlayedFixture:
    """What a worker sends back.

    Attributes:
        match: Its score. Solo games have none.
        notes: On each player.
        records: The record file of its games.
        hung_or_crashed: Whether a player did, so that a longer timeout might change the result.
    """

    match: Match | None
    notes: list[Notes]
    records: bytes
    hung_or_crashed: bool


def play_fixture(fixture: Fixture) -> PlayedFixture:
    pairing = fixture.pairing
    if pairing.solo:
        pairing = replace(pairing, entrants=(_or_refusing(pairing.entrants[0], pairing.rules),))
    may_tie = not pairing.solo and pairing.games % 2 == 0
    most_games = pairing.games + 1 if may_tie else pairing.games  # A tie takes one more game.

    note_taker = NoteTaker(len(pairing.entrants))
    wins = [0, 0]
    forfeits = [0, 0]
    reasons: list[str | None] = [None, None]
    lines = []
    chunks = play_games(pairing, range(most_games), around_calls=note_taker.around_calls)
    with closing(chunks):
        records = (record for chunk in chunks for record in chunk.records())
        for number, record in enumerate(records, 1):
            lines.append(record.to_line())
            note_taker.note_game(number, record)
            wins[0 if record.winner == 0 else 1] += 1
            if forfeit := record.forfeit:
                forfeits[forfeit.player] += 1
                reasons[forfeit.player] = reasons[forfeit.player] or forfeit.reason
            if number >= pairing.games and wins[0] != wins[1]:
                break

    match = None
    if not pairing.solo:
        match = Match(
            number=fixture.number,
            round=fixture.round,
            players=list(pairing.names),
            wins=wins,
            forfeits=forfeits,
            reasons=reasons,
        )
    return PlayedFixture(match, note_taker.notes(), b"".join(lines), note_taker.hung_or_crashed)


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
