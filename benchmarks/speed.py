"""Salvo's speed beside its peers', as Markdown. Run it with `make speed`, on an idle machine."""

import time
from collections.abc import Callable
from statistics import median

from benchmarks import first_release, peers, workloads
from benchmarks.footprint import memory_bytes, start_up_seconds
from benchmarks.workloads import Workload, single, vector

ROUNDS = 15


def rate(workload: Workload, clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    return workload() / (clock() - start)


def compare(
    workload: Workload, peer: Workload, clock: Callable[[], float] = time.process_time
) -> tuple[float, float]:
    """A rate, and its ratio to the peer's. They take turns, so both meet the same machine."""
    workload(), peer()
    pairs = [(rate(workload, clock), rate(peer, clock)) for _ in range(ROUNDS)]
    return median(own for own, _ in pairs), median(own / other for own, other in pairs)


def typical(workload: Workload) -> float:
    return median(rate(workload) for _ in range(ROUNDS))


def rounded(figure: float) -> str:
    return f"{float(f'{figure:.3g}'):,.10g}"


def print_step_rates() -> None:
    rows: dict[str, Callable[[], Workload]] = {
        "POPGym, no opponent": peers.popgym,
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
    for name, make in rows.items():
        steps, ratio = compare(make(), popgym)
        print(f"| {name} | {rounded(steps)} | {ratio:.2f} |", flush=True)


def print_against_first_release() -> None:
    with first_release.checked_out() as release:
        (old_cold, old_warm), (cold, warm) = start_up_seconds(release, first_release.ROOT)
        old_copies, old_rollouts = first_release.one_game_rates(release)
    copies, rollouts = first_release.one_game_rates(first_release.ROOT)
    rows = [
        ("`Game.copy`, games a second", copies, old_copies),
        ("`Games.copy`, games a second", typical(workloads.batch_copies()), old_copies),
        ("Rollouts a second, in a loop over `Game`", rollouts, old_rollouts),
        ("Rollouts a second, by `play_out`", typical(workloads.native_rollouts()), old_rollouts),
        ("Seconds from launch to a first step, the first time ever", cold, old_cold),
        ("The same, once compiled", warm, old_warm),
    ]
    print("\n| Measure | Now | First release | Ratio |\n|---|--:|--:|--:|")
    for name, now, then in rows:
        print(f"| {name} | {rounded(now)} | {rounded(then)} | {rounded(now / then)} |", flush=True)


def print_other_figures() -> None:
    def show(name: str, figure: str) -> None:
        print(f"| {name} | {figure} |", flush=True)

    print("\n| Measure | Result |\n|---|--:|")
    for batch in (1024, 16_384):
        _, ratio = compare(vector(batch, num_threads=2), vector(batch), time.perf_counter)
        show(f"Two threads against one, batch {batch:,}, by the clock", f"{ratio:.2f} times")
    _, ratio = compare(workloads.side_by_side(1024), vector(1024), time.perf_counter)
    show("Two independent processes against one", f"{ratio:.2f} times")
    _, ratio = compare(vector(256), vector(256, rows=26, cols=26))
    show("A step on 26x26 against 10x10, which has 6.76 times fewer cells", f"{ratio:.2f} times")
    show("Games of `hard` against `hard`", f"{rounded(typical(workloads.duels()))} a second")
    show("An `rgb_array` frame", f"{1000 / typical(workloads.frames()):.1f} ms")
    per_game, growth = memory_bytes()
    show("Peak memory for each game, batch 16,384", f"{per_game / 1000:.1f} KB")
    show("Its growth over ten million steps", f"{growth / 1e6:.1f} MB in all")


if __name__ == "__main__":
    print_step_rates()
    print_against_first_release()
    print_other_figures()
