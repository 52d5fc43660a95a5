"""Measuring agents. The figures never depend on how the games are spread over workers."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from salvo_gym.arena.entrants import AgentSource, Entrant, default_rules
from salvo_gym.arena.fleet_files import read_fleets
from salvo_gym.arena.games import chunks, play_games
from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.records import Record, write_records
from salvo_gym.arena.referee import Referee
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.tally import Tally
from salvo_gym.arena.workers import check_workers, run_tasks
from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, check_seed
from salvo_gym.files import check_distinct
from salvo_gym.players.agent import learns

MAX_GAMES = 10**9


def evaluate(
    agent: AgentSource,
    opponent: AgentSource | None = None,
    *,
    solo: bool = False,
    rules: str | Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    among: SeedSet = "reporting",
    fleets: str | os.PathLike[str] | Sequence[Any] | None = None,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Evaluation:
    """Play `agent`, as player 0, in a seeded series of games. The first move alternates.

    Args:
        agent: Anything that `make_agent` takes.
        opponent: Likewise; by default `"hard"`. Solo play has none.
        solo: Whether to count the turns that it takes to sink a fleet that doesn't fire back.
        rules: A preset or `Rules`; by default a checkpoint's own, or else `"salvo"`, or
            `"classic"` in solo play.
        games: How many to play.
        seed: Every agent meets the same boards under the same seed.
        among: The set that the games' seeds come from. Tune on `"validation"`.
        fleets: For solo play, enemy fleets or a file of them, used in order and cycled.
        record: A file to write every game to.
        overwrite: Whether that file may replace one that exists.
        workers: How many local processes play.
        ray: The address of a Ray cluster to play on instead.
        progress: Whether to draw a bar on standard error.
        allow_pickle: Whether an agent may be a Stable-Baselines3 `.zip`, which can run code.
    """
    rules = default_rules([agent, opponent], solo=solo) if rules is None else Rules.of(rules)
    if solo and opponent is not None:
        raise ValueError("Choose an opponent or solo play, not both.")
    if fleets is not None and not solo:
        raise ValueError("Enemy fleets can be given only in solo play: add --solo.")
    if among not in get_args(SeedSet):
        raise unknown("seed set", among, get_args(SeedSet))
    if record is not None and isinstance(fleets, str | os.PathLike):
        check_distinct(Path(fleets), Path(record))
    sources = [agent] if solo else [agent, "hard" if opponent is None else opponent]
    pairing = Pairing(
        entrants=tuple(Entrant(source, allow_pickle) for source in sources),
        rules=rules,
        games=check_games(games),
        seed=check_seed(seed),
        among=among,
        # A solo game that ended in a forfeit would pass for a short one.
        referee=Referee(fouls=()) if solo else Referee(),
        enemy_fleets=() if fleets is None else read_fleets(fleets, rules),
    )
    return evaluate_pairings(
        [pairing], record=record, overwrite=overwrite, workers=workers, ray=ray, progress=progress
    )[0]


def check_games(games: int) -> int:
    return whole_number("games", games, 1, MAX_GAMES)


def evaluate_pairings(
    pairings: Sequence[Pairing],
    *,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
) -> list[Evaluation]:
    """Evaluate several pairings on one set of workers."""
    tallies = [Tally() for _ in pairings]
    outcomes = _outcomes(pairings, record is not None, workers, ray)

    def count_games() -> Iterator[Record]:
        total = sum(pairing.games for pairing in pairings)
        with progress_bar("Games", total, is_shown=progress) as advance:
            for outcome in outcomes:
                tallies[outcome.index] += outcome.tally
                advance(outcome.tally.games)
                yield from outcome.records

    if record is None:
        list(count_games())
    else:
        write_records(record, count_games(), overwrite=overwrite)
    return [
        Evaluation(p.names[0], None if p.solo else p.names[1], p.rules, p.seed, p.among, tally)
        for p, tally in zip(pairings, tallies, strict=True)
    ]


@dataclass(frozen=True)
class _Part:
    """Some games of the `index`-th pairing."""

    index: int
    pairing: Pairing
    numbers: range
    is_recorded: bool


@dataclass(frozen=True)
class _Outcome:
    index: int
    tally: Tally
    records: list[Record]


def _outcomes(
    pairings: Sequence[Pairing], is_recorded: bool, workers: int, ray: str | None
) -> Iterator[_Outcome]:
    check_workers(workers, ray)
    # Loading them here also refuses an unknown or unfit agent before any work.
    is_learned = [any(map(learns, pairing.load_agents())) for pairing in pairings]
    parts = (
        _Part(index, pairing, numbers, is_recorded)
        for index, pairing in enumerate(pairings)
        for numbers in (
            [range(pairing.games)] if is_learned[index] else chunks(range(pairing.games))
        )
    )
    # A learner's match can't be shared out. Alone it stays here, where its records can stream.
    if (workers == 1 and ray is None) or is_learned == [True]:
        return chain.from_iterable(map(_play, parts))
    return run_tasks(_play_whole, parts, workers=workers, ray=ray, in_order=is_recorded)


def _play(part: _Part) -> Iterator[_Outcome]:
    for games in play_games(part.pairing, part.numbers):
        records = list(games.records()) if part.is_recorded else []
        yield _Outcome(part.index, Tally.of(games), records)


def _play_whole(part: _Part) -> _Outcome:
    tally, records = Tally(), []
    for outcome in _play(part):
        tally += outcome.tally
        records += outcome.records
    return _Outcome(part.index, tally, records)
