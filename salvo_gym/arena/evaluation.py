"""Measuring agents. The figures never depend on how the games are spread over workers."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import get_args

from salvo_gym.arena.entrants import Entrant, check_cpu_limit, weights_of
from salvo_gym.arena.fleet_files import FleetSource, read_fleets
from salvo_gym.arena.intervals import ScoreSums
from salvo_gym.arena.pairing import PROCESS_FAILURE, Pairing
from salvo_gym.arena.records import Record, write_records
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.series import Outcome, Spread, play_series
from salvo_gym.arena.sources import AgentSource, default_rules, files_of
from salvo_gym.arena.tally import Tally
from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, check_seed
from salvo_gym.files import check_distinct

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
    fleets: FleetSource | None = None,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    cpu_limit: float | None = None,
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
        cpu_limit: Each player's CPU seconds for a game. One that passes it forfeits.
        workers: How many local processes play.
        ray: The address of a Ray cluster to play on instead.
        progress: Whether to draw a bar on standard error.
        allow_pickle: Whether an agent may be a Stable-Baselines3 `.zip`, which can run code.
    """
    rules = default_rules([agent, opponent], solo=solo) if rules is None else Rules.of(rules)
    if record is not None:
        check_distinct(Path(record), inputs=files_of(fleets, agent, opponent))
    enter = partial(Entrant, allow_pickle=allow_pickle, cpu_limit=check_cpu_limit(cpu_limit))
    rivals = tuple(map(enter, opponents(opponent, solo=solo)))
    pairing = pairing_of((enter(agent), *rivals), rules, games, seed, among, fleets)
    spread = Spread(workers, ray, progress)
    return evaluate_pairings([pairing], spread, record=record, overwrite=overwrite)[0]


def opponents(opponent: AgentSource | None, *, solo: bool) -> list[AgentSource]:
    if solo and opponent is not None:
        raise ValueError("Choose an opponent or solo play, not both.")
    return [] if solo else ["hard" if opponent is None else opponent]


def pairing_of(
    entrants: tuple[Entrant, ...],
    rules: Rules,
    games: int,
    seed: int,
    among: SeedSet = "reporting",
    fleets: FleetSource | None = None,
) -> Pairing:
    """A pairing from what a user gave, which is checked here."""
    solo = len(entrants) == 1
    if fleets is not None and not solo:
        raise ValueError("Enemy fleets can be given only in solo play: add --solo.")
    if among not in get_args(SeedSet):
        raise unknown("seed set", among, get_args(SeedSet))
    return Pairing(
        entrants=entrants,
        rules=rules,
        games=whole_number("games", games, 1, MAX_GAMES),
        seed=check_seed(seed),
        among=among,
        # A solo game that ended in a forfeit would pass for a short one.
        fouls=() if solo else PROCESS_FAILURE,
        enemy_fleets=() if fleets is None else read_fleets(fleets, rules),
    )


def evaluate_pairings(
    pairings: Sequence[Pairing],
    spread: Spread,
    *,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    on_outcome: Callable[[Outcome], None] | None = None,
) -> list[Evaluation]:
    """Evaluate several pairings, of as many games each, on one set of workers."""
    tallies = [Tally() for _ in pairings]
    turns = [ScoreSums(1, pairing.enemy_fleets) for pairing in pairings]

    def count(outcomes: Iterator[Outcome]) -> Iterator[Record]:
        for outcome in outcomes:
            tallies[outcome.index] += outcome.tally
            turns[outcome.index].add([outcome.turns])
            if on_outcome:
                on_outcome(outcome)
            yield from outcome.records

    with closing(play_series(pairings, spread, is_recorded=record is not None)) as outcomes:
        if record is None:
            list(count(outcomes))
        else:
            write_records(record, count(outcomes), overwrite=overwrite)
    return [
        Evaluation(
            agent=pairing.names[0],
            opponent=None if pairing.solo else pairing.names[1],
            rules=pairing.rules,
            seed=pairing.seed,
            among=pairing.among,
            tally=tally,
            mean_turns_se=sums.mean_scores().standard_error(0),
            fleets=len(set(pairing.enemy_fleets[: pairing.games])) or None,
            weights=tuple(map(weights_of, pairing.load_agents())),
        )
        for pairing, tally, sums in zip(pairings, tallies, turns, strict=True)
    ]
