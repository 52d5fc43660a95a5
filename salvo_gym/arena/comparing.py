"""Comparing methods, by playing all their runs on the same boards."""

import os
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, combinations, pairwise

from salvo_gym.arena.comparison import Comparison
from salvo_gym.arena.entrants import Entrant, check_cpu_limit, named
from salvo_gym.arena.evaluation import evaluate_pairings, opponents, pairing_of
from salvo_gym.arena.fleet_files import FleetSource
from salvo_gym.arena.intervals import ScoreSums
from salvo_gym.arena.methods import MethodSource, runs_of
from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.report.comparison_files import ComparisonFiles
from salvo_gym.arena.series import Outcome, Spread
from salvo_gym.arena.sources import AgentSource, default_rules, files_of
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet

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
        report: A folder for all four, and for a plot of the runs' learning curves.
    """
    runs = {name: runs_of(method) for name, method in named(methods, fewest=1).items()}
    sources = [run for method in runs.values() for run in method]
    if len(sources) > MAX_RUNS:
        raise ValueError(f"A comparison takes up to {MAX_RUNS} runs, not {len(sources)}.")
    if isinstance(opponent, str) and opponent.lower() == "ppo":
        raise ValueError("'ppo' is another network for each agent. Name one as the opponent.")
    files = ComparisonFiles(runs, out, report)
    files.check(record, files_of(fleets, opponent, *sources), overwrite=overwrite)

    rules = default_rules([*sources, opponent], solo=solo) if rules is None else Rules.of(rules)
    limit = check_cpu_limit(cpu_limit)
    enter = partial(Entrant, allow_pickle=allow_pickle, cpu_limit=limit, is_reused=True)
    entrants, rivals = list(map(enter, sources)), list(map(enter, opponents(opponent, solo=solo)))
    series = pairing_of((entrants[0], *rivals), rules, games, seed, among, fleets)
    pairings = [replace(series, entrants=(entrant, *rivals)) for entrant in entrants]

    scores = _PairedScores(series, len(pairings))
    with files.listing_games(series) as list_games:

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
