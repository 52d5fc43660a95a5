"""Comparing methods, by playing all their runs on the same boards."""

import os
from array import array
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate, combinations, pairwise

from salvo_gym.arena.entrants.entrant import Entrant, named
from salvo_gym.arena.entrants.methods import MethodSource, pooling_notes, runs_of
from salvo_gym.arena.evaluation import evaluate_pairings
from salvo_gym.arena.playing.fleet_files import FleetSource, fleet_files
from salvo_gym.arena.playing.pairing import Pairing, pair_up
from salvo_gym.arena.playing.series import Outcome, Spread
from salvo_gym.arena.report.comparison import ComparisonFiles
from salvo_gym.arena.statistics.intervals import ScoreSums
from salvo_gym.arena.statistics.results import Comparison
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet
from salvo_gym.players.registry import AgentSource, files_of, parse_agent

MAX_RUNS = 256


def compare(
    methods: Sequence[AgentSource] | Mapping[str, MethodSource],
    opponent: AgentSource | None = None,
    *,
    solo: bool = False,
    rules: str | Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    among: SeedSet = "reporting",
    fleets: FleetSource | None = None,
    record: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    report: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    cpu_limit: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Comparison:
    """Play each run as `evaluate` does, whose other arguments this shares.

    Args:
        methods: A list, or a dict by name. Each is an agent, a folder of runs, or a pattern such
            as `"runs/*/ppo-hard"`; in a dict, also a list of runs.
        out: Files to write, as their names end: `.json`, `.csv`, `.md` or `.tex`.
        report: A folder for all four, and for plots of the runs' learning curves.
    """
    runs = {name: runs_of(method) for name, method in named(methods, fewest=1).items()}
    sources = [run for method in runs.values() for run in method]
    if len(sources) > MAX_RUNS:
        raise ValueError(f"A comparison takes up to {MAX_RUNS} runs, not {len(sources)}.")
    if opponent is not None and parse_agent(opponent).depends_on_opponent:
        raise ValueError("'ppo' is another network for each agent. Name one as the opponent.")
    notes = pooling_notes(runs)
    files = ComparisonFiles(runs, out, report)
    files.check(record, files_of(opponent, *sources) + fleet_files(fleets), overwrite=overwrite)

    enter = partial(Entrant, allow_pickle=allow_pickle, cpu_limit=cpu_limit, is_reused=True)
    pairings = pair_up(
        sources,
        opponent,
        enter,
        solo=solo,
        rules=rules,
        games=games,
        seed=seed,
        among=among,
        fleets=fleets,
    )
    scores = _PairedScores(pairings[0], len(pairings))
    with files.listing_games(pairings[0]) as list_games:

        def note(outcome: Outcome) -> None:
            scores.add(outcome)
            list_games(outcome)

        spread = Spread(workers, ray, progress)
        evaluations = evaluate_pairings(
            pairings, spread, record=record, overwrite=overwrite, on_outcome=note
        )

    bounds = pairwise(accumulate(map(len, runs.values()), initial=0))
    spans = {name: range(*bound) for name, bound in zip(runs, bounds, strict=True)}
    means = scores.sums.mean_scores()
    score, gap = (
        (means.mean, means.mean_difference) if solo else (means.rate, means.rate_difference)
    )
    comparison = Comparison(
        runs={name: [evaluations[index] for index in span] for name, span in spans.items()},
        scores={name: score(span) for name, span in spans.items()},
        differences={(a, b): gap(spans[a], spans[b]) for a, b in combinations(spans, 2)},
        notes=notes,
    )
    files.write(comparison)
    return comparison


class _PairedScores:
    """Keeps a game's scores only until every run has played it."""

    def __init__(self, series: Pairing, runs: int) -> None:
        self.sums = ScoreSums(runs, series.enemy_fleets)
        self._is_solo = series.solo
        self._waiting = [array("i") for _ in range(runs)]

    def add(self, outcome: Outcome) -> None:
        self._waiting[outcome.index] += outcome.turns if self._is_solo else outcome.wins
        if ready := min(map(len, self._waiting)):
            self.sums.add([scores[:ready] for scores in self._waiting])
            for scores in self._waiting:
                del scores[:ready]
