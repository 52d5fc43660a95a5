"""Salvo's speed beside its peers' and its last release's, as Markdown. Use an idle machine."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import footprint, peers, releases, workloads
from benchmarks.workloads import Workload, rate, single, vector

ROUNDS = 15
SLOW_ROUNDS = 3

# As code, which a process of each release runs.
_RELEASE_WORKLOADS = {
    "Batch 1,024, `hard`, steps": "vector(1024)",
    "Batch 1,024, `hard`, `classic` rules, steps": "vector(1024, rules='classic')",
    "`gym.make`, `hard`, steps": "single('hard')",
    "`Games.step`, 1,024 games, moves": "both_seats()",
    "`Games.copy`, games": "batch_copies()",
    "`Games.play_out`, rollouts": "native_rollouts()",
    "`ppo-hard`, single moves": "network_moves()",
}


def compare(
    workload: Workload, peer: Workload, clock: Callable[[], float] = time.process_time
) -> tuple[float, float]:
    """A rate, and its ratio to the peer's. They take turns, so both meet the same machine."""
    # The first calls may compile.
    workload()
    peer()
    pairs = [(rate(workload, clock), rate(peer, clock)) for _ in range(ROUNDS)]
    own_rate = median(own for own, _ in pairs)
    ratio = median(own / other for own, other in pairs)
    return own_rate, ratio


def typical(workload: Workload) -> float:
    return median(rate(workload) for _ in range(ROUNDS))


def rounded(figure: float) -> str:
    """To three significant digits, with commas and no exponent."""
    three_digits = float(f"{figure:.3g}")
    return f"{three_digits:,.10g}"


def print_step_rates() -> None:
    rows: dict[str, Callable[[], Workload]] = {
        "OpenSpiel, no opponent": peers.open_spiel,
        "Write limit": peers.write_limit,
    }
    rows["`Games.step`, 1,024 games, both seats"] = workloads.both_seats
    for level in ("easy", "medium", "hard"):
        rows[f"`gym.make`, `{level}`"] = lambda level=level: single(level)
    for level in ("easy", "medium"):
        rows[f"Batch 1,024, `{level}`"] = lambda level=level: vector(1024, level)
    for batch in (1, 16, 256, 1024, 16_384):
        rows[f"Batch {batch:,}, `hard`"] = lambda batch=batch: vector(batch)
    rows["Batch 16,384, `hard`, `write_into`"] = lambda: vector(16_384, reuse=True)

    popgym = peers.popgym()
    print("| Environment | Steps per CPU-second | Times POPGym |\n|---|--:|--:|")
    print(f"| POPGym, no opponent | {rounded(typical(popgym))} | 1 |")
    for name, make in rows.items():
        steps, ratio = compare(make(), popgym)
        print(f"| {name} | {rounded(steps)} | {ratio:.2f} |", flush=True)


def print_beside_release(
    heading: str, names: Sequence[str], measure: Callable[[Path], object]
) -> None:
    """`measure` gives a source tree's figure for each name. The two trees take turns."""
    with releases.checked_out() as release:
        rounds = [[measure(tree) for tree in (releases.ROOT, release)] for _ in range(SLOW_ROUNDS)]
    _print_heading(heading)
    figures = np.reshape(rounds, (SLOW_ROUNDS, 2, len(names)))
    for index, name in enumerate(names):
        _print_row(name, figures[:, :, index].tolist())


def print_release_rates() -> None:
    _print_heading("Work per CPU-second")
    with releases.checked_out() as release:
        for name, code in _RELEASE_WORKLOADS.items():
            with releases.rates(releases.ROOT, code) as now, releases.rates(release, code) as then:
                # The first calls may compile.
                now()
                then()
                _print_row(name, [(now(), then()) for _ in range(ROUNDS)])


def print_command_times(name: str, command: tuple[str, ...]) -> None:
    names = [f"{name}, with an empty cache", f"{name}, compiled"]
    measure = partial(footprint.cold_and_warm_seconds, command=command)
    print_beside_release("CPU seconds", names, measure)


def print_training_rate() -> None:
    names = ["Training by `sprint`, steps"]
    print_beside_release("Work per CPU-second", names, footprint.training_rate)


def _print_heading(heading: str) -> None:
    print(f"| {heading} | Now | {releases.COMMIT} | Ratio |\n|---|--:|--:|--:|")


def _print_row(name: str, pairs: Sequence[Sequence[float]]) -> None:
    now, then = map(rounded, np.median(pairs, axis=0))
    ratio = median(own / other for own, other in pairs)
    print(f"| {name} | {now} | {then} | {ratio:.2f} |", flush=True)


def print_other_figures() -> None:
    def show(name: str, figure: str) -> None:
        print(f"| {name} | {figure} |", flush=True)

    print("| Measure | Result |\n|---|--:|")
    for batch in (1024, 16_384):
        _, ratio = compare(vector(batch, num_threads=2), vector(batch), time.perf_counter)
        show(f"Two threads against one, batch {batch:,}, by the clock", f"{ratio:.2f} times")
    _, ratio = compare(workloads.side_by_side(1024), vector(1024), time.perf_counter)
    show("Two independent processes against one", f"{ratio:.2f} times")
    _, ratio = compare(vector(256), vector(256, rows=26, cols=26))
    show("A step on 26x26 against 10x10, which has 6.76 times fewer cells", f"{ratio:.2f} times")
    show("Games of `hard` against `hard`", f"{rounded(typical(workloads.duels()))} a second")
    show("An `rgb_array` frame", f"{1000 / typical(workloads.frames()):.1f} ms")
    per_game, growth = footprint.memory_bytes()
    show("Peak memory for each game, batch 16,384", f"{per_game / 1000:.1f} KB")
    show("Its growth over ten million steps", f"{growth / 1e6:.1f} MB in all")


TABLES: dict[str, Callable[[], None]] = {
    "steps": print_step_rates,
    "release": print_release_rates,
    "start": partial(print_command_times, "From launch to a first step", footprint.FIRST_STEP),
    "other": print_other_figures,
}
SLOW_TABLES: dict[str, Callable[[], None]] = {
    "benchmark": partial(print_command_times, "`salvo benchmark`", footprint.BENCHMARK),
    "training": print_training_rate,
}

if __name__ == "__main__":
    every_table = TABLES | SLOW_TABLES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=every_table, default=TABLES)
    for table in parser.parse_args().tables:
        every_table[table]()
        print()
