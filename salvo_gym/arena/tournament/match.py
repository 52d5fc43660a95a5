"""One match of a tournament."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.records import Record

ROUND_ROBIN = "round robin"

_TWO = Field(min_length=2, max_length=2)


class Match(BaseModel):
    """A finished match. Each list has an item for each of the two players.

    Attributes:
        number: Its place in the schedule, from 1.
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


@dataclass(frozen=True)
class Fixture:
    """A match to be played."""

    number: int
    round: str
    pairing: Pairing


def play_match(fixture: Fixture) -> tuple[Match, bytes]:
    """The result, and the record file of its games. A tie takes one more game."""
    pairing = fixture.pairing
    wins, forfeits = [0, 0], [0, 0]
    reasons: list[str | None] = [None, None]
    lines = []
    with closing(_records(pairing)) as records:
        for record in records:
            assert record.winner is not None
            wins[record.winner] += 1
            if forfeit := record.forfeit:
                forfeits[forfeit.player] += 1
                reasons[forfeit.player] = reasons[forfeit.player] or forfeit.reason
            lines.append(record.to_line())
            if sum(wins) >= pairing.games and wins[0] != wins[1]:
                break
    match = Match(
        number=fixture.number,
        round=fixture.round,
        players=list(pairing.names),
        wins=wins,
        forfeits=forfeits,
        reasons=reasons,
    )
    return match, b"".join(lines)


def _records(pairing: Pairing) -> Generator[Record, None, None]:
    """The match's games, and one to spare if they are an even number."""
    with closing(play_games(pairing, range(pairing.games | 1))) as chunks:
        for games in chunks:
            yield from games.records()
