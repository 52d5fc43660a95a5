"""Salvo's speed beside its peers', as Markdown. Run it with `make speed`, on an idle machine."""

import time
from collections.abc import Callable
from statistics import median

import torch

from benchmarks import peers, workloads
from benchmarks.footprint import memory_bytes, start_up_seconds
from benchmarks.training_speed import training_speed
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


def print_step_rates() -> None:
    rows: dict[str, Callable[[], Workload]] = {
        "POPGym, no opponent": peers.popgym,
        "OpenSpiel, no opponent": peers.open_spiel,
        "Write limit": peers.write_limit,
    }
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
        print(f"| {name} | {float(f'{steps:.3g}'):,.0f} | {ratio:.2f} |", flush=True)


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
    for name, make in [
        ("`Game.copy()`", workloads.engine_copies),
        ("Games of `hard` against `hard`", workloads.duels),
    ]:
        workload = make()
        show(name, f"{median(rate(workload) for _ in range(ROUNDS)):,.0f} a second")
    torch.set_num_threads(1)
    for name, workload in [
        ("An `rgb_array` frame", workloads.frames()),
        ("A single move of `ppo-hard`", workloads.moves("ppo-hard")),
    ]:
        show(name, f"{1000 / median(rate(workload) for _ in range(ROUNDS)):.1f} ms")
    steps, share = training_speed()
    show("Training with the `ppo-hard` recipe", f"{steps:,.0f} steps a second")
    show("The environment's and its adapters' share of that time", f"{share:.1%}")
    cold, warm = start_up_seconds()
    show("From launch to a first step, the first time ever", f"{cold:.1f} s")
    show("The same, once compiled", f"{warm:.2f} s")
    per_game, growth = memory_bytes()
    show("Peak memory for each game, batch 16,384", f"{per_game / 1000:.1f} KB")
    show("Its growth over ten million steps", f"{growth / 1e6:.1f} MB in all")


if __name__ == "__main__":
    print_step_rates()
    print_other_figures()
