"""A full benchmark's figures as pictures."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from salvo_gym.arena.report.benchmark import Benchmark
from salvo_gym.arena.report.benchmark_tables import YARDSTICK
from salvo_gym.arena.tally import Tally
from salvo_gym.players.scripted.style import LEVELS
from salvo_gym.text import printable

_LABEL_LIMIT = 30


def plot_levels(benchmark: Benchmark) -> Figure:
    """Win rates with their intervals, a panel for each level and a marker for each section."""
    figure, panels = _panels(benchmark, [f"against {level}" for level in LEVELS])
    sections = {name: s for name, s in benchmark.sections.items() if name != "each_other"}
    for panel, level in zip(panels, LEVELS, strict=True):
        for index, (name, section) in enumerate(sections.items()):
            results = [section[agent, level] for agent in benchmark.agents]
            rates = 100 * np.array([result.win_rate for result in results])
            intervals = 100 * np.array([result.win_rate_ci95 for result in results])
            heights = np.arange(len(results)) + 0.15 * (index - (len(sections) - 1) / 2)
            label = "as usual" if name == "levels" else name.replace("_", " ")
            errors = np.abs(intervals.T - rates)
            panel.errorbar(rates, heights, xerr=errors, fmt="osD^v"[index], ms=4, label=label)
        panel.set(xlabel="win rate, %", xlim=(-3, 103))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def plot_turns(benchmark: Benchmark) -> Figure:
    figure, (panel,) = _panels(benchmark, [f"turns in a game against {YARDSTICK}"])
    _draw_ridges(panel, benchmark, "turns")
    return figure


def plot_habits(benchmark: Benchmark) -> Figure:
    titles = [f"{habit} against {YARDSTICK}" for habit in ("pings", "repositions")]
    figure, panels = _panels(benchmark, titles)
    for panel, counts in zip(panels, ("pings", "repositions"), strict=True):
        _draw_ridges(panel, benchmark, counts)
    return figure


def _draw_ridges(panel: Axes, benchmark: Benchmark, counts: str) -> None:
    """A histogram by turn on each agent's row, all to one scale."""
    counters = [getattr(tally, counts) for tally in _tallies(benchmark)]
    peak = max(max(counter.values(), default=1) for counter in counters)
    for row, counter in enumerate(counters):
        heights = [-0.8 * count / peak for count in counter.values()]
        panel.bar(list(counter), heights, width=1, bottom=row + 0.4, color="C0")
    panel.locator_params(axis="x", integer=True)
    panel.set(xlabel=f"turn (the tallest bar is {peak:,} of {benchmark.games:,} games)")


def _tallies(benchmark: Benchmark) -> Iterator[Tally]:
    return (benchmark.sections["levels"][agent, YARDSTICK].tally for agent in benchmark.agents)


def _panels(benchmark: Benchmark, titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with a row for each agent."""
    rows = len(benchmark.agents)
    figure = Figure(figsize=(4 + 2.5 * len(titles), 1.5 + 0.5 * rows), layout="constrained")
    panels = list(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0])
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, ylim=(rows - 0.5, -0.5))
        panel.set_yticks(np.arange(rows) + 0.5, minor=True)
        panel.tick_params(axis="y", which="both", length=0)
        panel.grid(axis="y", which="minor", alpha=0.4)
    labels = [printable(agent)[-_LABEL_LIMIT:] for agent in benchmark.agents]
    panels[0].set_yticks(range(rows), labels, parse_math=False)
    return figure, panels
