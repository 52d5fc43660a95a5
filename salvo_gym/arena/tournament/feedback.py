"""What an entrant's author is told: its mishaps in the matches, and how it plays alone."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.isolated import HangOrCrashError
from salvo_gym.arena.entrants.logs import LOG_LIMIT, logging_to
from salvo_gym.arena.records import Record
from salvo_gym.arena.statistics.intervals import mean_of_runs
from salvo_gym.engine.view import View
from salvo_gym.text import printable
from salvo_gym.tracebacks import reason_of, tidy, traceback_of

FAILURES_KEPT = 5


class Notes(BaseModel):
    """On one player, over a match or its solo games.

    Attributes:
        tracebacks: For the first few reasons for which it forfeited.
        turns: In solo play, those of each game in which it sank the fleet.
        hopeless_shots: In solo play, the game and the move of each, counted from 1.
    """

    illegal_moves: NonNegativeInt = 0
    tracebacks: dict[str, str] = {}
    log: str = ""
    turns: list[int] = []
    hopeless_shots: list[list[int]] = []


class NoteTaker:
    """Takes the notes on each player of a fixture.

    Attributes:
        hung_or_crashed: Whether any player did.
    """

    def __init__(self, players: int) -> None:
        self._notes = [Notes() for _ in range(players)]
        self._logs = [bytearray() for _ in range(players)]
        self._tracebacks: list[dict[str, str]] = [{} for _ in range(players)]  # By reason.
        self.hung_or_crashed = False

    @contextmanager
    def around_calls(self, player: int) -> Iterator[None]:
        """The runner makes each call to a player in this, which keeps its output and errors."""
        try:
            with logging_to(self._logs[player]):
                yield
        except BaseException as error:
            self.hung_or_crashed |= isinstance(error, HangOrCrashError)
            reason = reason_of(error)
            if reason not in self._tracebacks[player]:
                self._tracebacks[player][reason] = traceback_of(error)
            raise

    def note_game(self, number: int, record: Record) -> None:
        for event in record.events:
            if event["move"] == "pass":
                self._notes[event["player"]].illegal_moves += 1
        if forfeit := record.forfeit:
            kept = self._notes[forfeit.player].tracebacks
            if len(kept) < FAILURES_KEPT:
                kept[forfeit.reason] = self._tracebacks[forfeit.player].get(forfeit.reason, "")
        if record.solo:
            self._note_solo_game(number, record)

    def _note_solo_game(self, number: int, record: Record) -> None:
        [notes] = self._notes
        if record.winner == 0:
            notes.turns.append(len(record.events))
        moves = zip(record.replay(), record.events, strict=False)  # The game before each event.
        for move, (game, event) in enumerate(moves, 1):
            if event.get("result") == "miss" and not has_room(game.view(0), *event["cell"]):
                notes.hopeless_shots.append([number, move])

    def notes(self) -> list[Notes]:
        for notes, log in zip(self._notes, self._logs, strict=True):
            notes.log = tidy(log.decode(errors="replace"), LOG_LIMIT)
        return self._notes


def has_room(view: View, row: int, col: int) -> bool:
    """Whether the shortest ship that may be afloat fits over a cell, where no ship has moved."""
    chart = view.enemy_waters
    fleet = view.rules.fleet
    shortest = min(length for ship, length in enumerate(fleet) if ship not in chart.named_sunk)
    clear = chart.scanned & ~(chart.contacts | chart.fired)
    closed = chart.misses | chart.sunk | chart.ruled_out | clear  # (rows, cols)
    return max(_open_run(closed[row], col), _open_run(closed[:, col], row)) >= shortest


def _open_run(closed: NDArray[np.bool_], index: int) -> int:
    """The length of the run of open cells through `index`."""
    walls = [-1, *np.flatnonzero(closed).tolist(), len(closed)]
    before = max(wall for wall in walls if wall <= index)
    after = min(wall for wall in walls if wall >= index)
    return int(after - before - 1)


@dataclass(frozen=True)
class Solo:
    """Games without enemy fire. The turns are those of the games in which it sank the fleet."""

    games: int
    finished: int
    mean_turns: float | None
    mean_turns_ci95: list[float] | None
    hopeless_shots: int

    @classmethod
    def of(cls, notes: Notes, games: int) -> "Solo":
        turns = notes.turns
        mean = sum(turns) / len(turns) if turns else None
        interval = None
        if len(turns) > 1:
            estimate = mean_of_runs(turns)
            interval = [estimate.low, estimate.high]
        return cls(games, len(turns), mean, interval, len(notes.hopeless_shots))

    def __str__(self) -> str:
        if self.mean_turns is None:
            return "never sank it"
        text = f"{self.mean_turns:.1f}"
        if self.mean_turns_ci95:
            text += " ({:.1f} to {:.1f})".format(*self.mean_turns_ci95)
        return text if self.finished == self.games else f"{text} in {self.finished} games"


@dataclass(frozen=True)
class Feedback:
    """`forfeits` and `illegal_moves` are over an entrant's matches.

    Attributes:
        entered: For a submission, which class played and from which file.
    """

    agent: str
    forfeits: int
    illegal_moves: int
    tracebacks: dict[str, str]
    log: str
    solo: Solo
    entered: str = ""

    @classmethod
    def of(
        cls,
        entrant: Entrant,
        forfeits: int,
        match_notes: Mapping[str, Notes],
        solo_notes: Notes,
        solo_games: int,
    ) -> "Feedback":
        """`match_notes` has the notes on this entrant by a heading for each of its matches."""
        tracebacks: dict[str, str] = {}
        logs = []
        for heading, notes in {**match_notes, "Solo games": solo_notes}.items():
            tracebacks |= notes.tracebacks
            if notes.log:
                logs.append(f"--- {heading} ---\n{notes.log}")
        entered = ""
        if entrant.traits:
            entered = printable(f"{entrant.traits.description} in {Path(entrant.spec.name).name}")
        return cls(
            agent=entrant.name,
            forfeits=forfeits,
            illegal_moves=sum(notes.illegal_moves for notes in match_notes.values()),
            tracebacks=dict(list(tracebacks.items())[:FAILURES_KEPT]),
            log="\n".join(logs)[:LOG_LIMIT],
            solo=Solo.of(solo_notes, solo_games),
            entered=entered,
        )


@dataclass(frozen=True)
class Rejection:
    """A submission that doesn't play."""

    agent: str
    file: str
    reason: str
    traceback: str = ""
