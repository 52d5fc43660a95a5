"""Comparing methods, by playing all their runs on the same boards."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations

from salvo_gym.arena.entrants.entrant import Entrant, named
from salvo_gym.arena.entrants.methods import MethodSource, pooling_notes, runs_of
from salvo_gym.arena.evaluation import evaluate_pairings
from salvo_gym.arena.playing.fleet_files import FleetSource, fleet_files
from salvo_gym.arena.playing.pairing import pair_up
from salvo_gym.arena.playing.series import Spread
from salvo_gym.arena.report.comparison import ComparisonFiles
from salvo_gym.arena.statistics.intervals import MeanScores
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
    evaluations = evaluate_pairings(pairings, Spread(workers, ray, progress), record)

    indices = _indices_of_runs(runs)
    pairs = list(combinations(runs, 2))
    if solo:
        turns = MeanScores.of([each.turns for each in evaluations], pairings[0].enemy_fleets)
        scores = {name: turns.mean(indices[name]) for name in runs}
        differences = {(a, b): turns.mean_difference(indices[a], indices[b]) for a, b in pairs}
    else:
        wins = MeanScores.of([each.won for each in evaluations])
        scores = {name: wins.rate(indices[name]) for name in runs}
        differences = {(a, b): wins.rate_difference(indices[a], indices[b]) for a, b in pairs}
    by_method = {name: [evaluations[index] for index in indices[name]] for name in runs}
    comparison = Comparison(by_method, scores, differences, notes)
    files.write(comparison)
    return comparison


def _indices_of_runs(runs: Mapping[str, Sequence[AgentSource]]) -> dict[str, range]:
    """Where each method's runs are in the list of all runs."""
    indices = {}
    start = 0
    for name, method in runs.items():
        indices[name] = range(start, start + len(method))
        start += len(method)
    return indices
