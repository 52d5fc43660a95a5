"""Playing all the games of several pairings, here or on workers.

The results never depend on how the games are spread.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from salvo_gym.arena.entrants.isolated import learns_over_match
from salvo_gym.arena.playing.pairing import Pairing, chunks, play_games
from salvo_gym.arena.playing.tally import Tally
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.workers.pool import check_workers, run_tasks
from salvo_gym.atomic import replacing


@dataclass(frozen=True)
class Spread:
    """Where games are played, and whether a bar follows them."""

    workers: int = 1
    ray: str | None = None
    progress: bool = False


class _Assignment(NamedTuple):
    """A task: some games that one process plays, with the agents loaded once."""

    pairing: int  # Its index.
    numbers: range
    is_recorded: bool


class _Played(NamedTuple):
    pairing: int
    tally: Tally
    record_lines: list[bytes]


def play_series(pairings: Sequence[Pairing], spread: Spread, record: Path | None) -> list[Tally]:
    """A tally for each pairing. `record` gets every game, pairing by pairing."""
    check_workers(spread.workers, spread.ray)
    # Loading the agents here also refuses an unknown or unfit one before any work.
    has_learner = [any(map(learns_over_match, pairing.load_agents())) for pairing in pairings]
    tasks = _tasks(pairings, has_learner, is_recorded=record is not None)
    # A learner's match can't be shared out. Alone it stays here, where the bar can follow it.
    if (spread.workers == 1 and spread.ray is None) or has_learner == [True]:
        results = (played for task in tasks for played in _play_chunks(pairings, task))
    else:
        play = partial(_play_whole, pairings)
        results = run_tasks(play, tasks, workers=spread.workers, ray=spread.ray)

    tallies = [Tally() for _ in pairings]
    total = sum(pairing.games for pairing in pairings)
    with (
        nullcontext() if record is None else replacing(record) as record_file,
        progress_bar("Games", total, is_shown=spread.progress) as advance,
        closing(results),
    ):
        for played in results:
            tallies[played.pairing] += played.tally
            if record_file:
                record_file.writelines(played.record_lines)
            advance(played.tally.games)
    return tallies


def _tasks(
    pairings: Sequence[Pairing], has_learner: list[bool], *, is_recorded: bool
) -> Iterator[_Assignment]:
    for index, pairing in enumerate(pairings):
        all_games = range(pairing.games)
        matches = [all_games] if has_learner[index] else chunks(all_games)
        for numbers in matches:
            yield _Assignment(index, numbers, is_recorded)


def _play_chunks(pairings: Sequence[Pairing], task: _Assignment) -> Generator[_Played, None, None]:
    with closing(play_games(pairings[task.pairing], task.numbers)) as finished_chunks:
        for chunk in finished_chunks:
            lines = [record.to_line() for record in chunk.records()] if task.is_recorded else []
            yield _Played(task.pairing, Tally.of(chunk), lines)


def _play_whole(pairings: Sequence[Pairing], task: _Assignment) -> _Played:
    """A worker gives one result for its task."""
    tally = Tally()
    lines = []
    for played in _play_chunks(pairings, task):
        tally += played.tally
        lines += played.record_lines
    return _Played(task.pairing, tally, lines)
