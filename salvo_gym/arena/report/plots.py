"""Learning curves, and a full benchmark's figures, as pictures."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, FixedLocator, LogLocator, NullLocator
from numpy.typing import NDArray

from salvo_gym.arena.playing.tally import Tally
from salvo_gym.arena.statistics.curves import Curve
from salvo_gym.arena.statistics.intervals import mean_of_runs
from salvo_gym.arena.statistics.results import YARDSTICK, Benchmark
from salvo_gym.atomic import replacing
from salvo_gym.players.scripted.style import LEVELS
from salvo_gym.text import printable

_AXIS_LABEL_LIMIT = 30  # Characters of a name.
_LEGEND_LIMIT = 60
_MAX_POINTS = 500
_NO_GLYPH = "The font lacks characters of a name. Set font.family in matplotlibrc to one with them."
_LOG_SPAN = 10  # An axis of gaps or games is logarithmic if its values differ by this factor.


def save(figure: Figure, *paths: Path) -> None:
    """In the formats that the names end in. Characters that the font lacks get one plain note."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph .* missing")
        for path in paths:
            with replacing(path) as file:
                figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
    notes = (_NO_GLYPH if "Glyph" in str(each.message) else str(each.message) for each in caught)
    for note in dict.fromkeys(notes):
        print(f"Note on {paths[0]}: {printable(note)}", file=sys.stderr)


def plot_scores(methods: Mapping[str, Sequence[Curve]]) -> Figure:
    """Validation scores, with the 95% interval of each method's mean."""
    figure = Figure(figsize=(6.4, 4 + 0.2 * len(methods)), layout="constrained")
    panel = figure.subplots()
    lines = _draw_curves(panel, methods, _interval)
    panel.set(xlabel="training steps", ylabel="validation score")
    panel.xaxis.set_major_formatter(EngFormatter())
    _add_legend(figure, lines, _labels(methods, "the mean's 95% interval"))
    return figure


def plot_gaps(
    by_games: Mapping[str, Sequence[Curve]],
    by_time: Mapping[str, Sequence[Curve]] | None = None,
    uniform_gap: float | None = None,
) -> Figure:
    """Exploitability, with the range of each method's runs.

    A second panel has the same methods against CPU time, if any run has that.
    """
    charts = {"games played": by_games}
    if by_time and any(by_time.values()):
        charts["CPU seconds"] = by_time
    size = 2.4 + 4 * len(charts), 4 + 0.2 * len(by_games)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(charts), sharey=True, squeeze=False)[0]
    for panel, (label, methods) in zip(panels, charts.items(), strict=True):
        lines = _draw_curves(panel, methods, _extremes)
        if uniform_gap is not None:
            lines.append(panel.axhline(uniform_gap, color="black", linestyle="--", lw=1))
        times, _ = np.hstack([curve for curves in methods.values() for curve in curves])
        _choose_scale(panel.xaxis, panel.set_xscale, times)
        panel.xaxis.set_major_formatter(EngFormatter() if methods is by_games else "{x:g}")
        panel.set(xlabel=label)
        panel.grid(alpha=0.3)

    _, gaps = np.hstack([curve for curves in by_games.values() for curve in curves])
    _choose_scale(panels[0].yaxis, panels[0].set_yscale, gaps)
    panels[0].yaxis.set_major_formatter("{x:g}")
    panels[0].set(ylabel="gap, in turns (0 at equilibrium)")
    for panel in panels:
        panel.autoscale()
    labels = _labels(by_games, "their range")
    _add_legend(figure, lines, labels if uniform_gap is None else [*labels, "uniform play"])
    return figure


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
    _draw_ridges(panel, [Counter(tally.turns) for tally in _tallies(benchmark)], benchmark.games)
    return figure


def plot_habits(benchmark: Benchmark) -> Figure:
    titles = [f"{habit} against {YARDSTICK}" for habit in ("pings", "repositions")]
    figure, (ping_panel, reposition_panel) = _panels(benchmark, titles)
    tallies = _tallies(benchmark)
    _draw_ridges(ping_panel, [tally.pings for tally in tallies], benchmark.games)
    _draw_ridges(reposition_panel, [tally.repositions for tally in tallies], benchmark.games)
    return figure


def _draw_ridges(panel: Axes, counters: list[Counter[int]], games: int) -> None:
    """A histogram by turn on each agent's row, all to one scale."""
    peak = max(max(counter.values(), default=1) for counter in counters)
    for row, counter in enumerate(counters):
        heights = [-0.8 * count / peak for count in counter.values()]
        panel.bar(list(counter), heights, width=1, bottom=row + 0.4, color="C0")
    panel.locator_params(axis="x", integer=True)
    panel.set(xlabel=f"turn (the tallest bar is {peak:,} of {games:,} games)")


def _tallies(benchmark: Benchmark) -> list[Tally]:
    return [benchmark.sections["levels"][agent, YARDSTICK].tally for agent in benchmark.agents]


def _panels(benchmark: Benchmark, titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with a row for each agent."""
    rows = len(benchmark.agents)
    figure = Figure(figsize=(4 + 2.5 * len(titles), 1.5 + 0.5 * rows), layout="constrained")
    figure.supxlabel(benchmark.description, fontsize="small", wrap=True)
    panels = list(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0])
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, ylim=(rows - 0.5, -0.5))
        panel.set_yticks(np.arange(rows) + 0.5, minor=True)
        panel.tick_params(axis="y", which="both", length=0)
        panel.grid(axis="y", which="minor", alpha=0.4)
    labels = [printable(agent)[-_AXIS_LABEL_LIMIT:] for agent in benchmark.agents]
    panels[0].set_yticks(range(rows), labels, parse_math=False)
    return figure, panels


def _draw_curves(
    panel: Axes,
    methods: Mapping[str, Sequence[Curve]],
    band: Callable[[NDArray[np.float64]], tuple[float, float]],
) -> list[Line2D]:
    """Each run as a faint line, under its method's mean and a band around that.

    Returns a line in each method's colour, for the legend.
    """
    colours = [f"C{index}" for index in range(len(methods))]
    for colour, curves in zip(colours, methods.values(), strict=True):
        if not curves:
            continue
        for curve in curves:
            panel.plot(*curve, ".-", color=colour, lw=0.5, ms=2, alpha=0.4)
        times = _shared_times(curves)
        values = np.array([np.interp(times, *curve) for curve in curves])
        panel.plot(times, values.mean(axis=0), color=colour)
        if len(curves) > 1 and len(times):
            low, high = np.array([band(column) for column in values.T]).T
            panel.fill_between(times, low, high, color=colour, alpha=0.2, lw=0)
    return [Line2D([], [], color=colour) for colour in colours]


def _labels(methods: Mapping[str, Sequence[Curve]], band_name: str) -> list[str]:
    labels = []
    for name, curves in methods.items():
        runs = f" ({len(curves)} runs, with {band_name})" if len(curves) > 1 else ""
        labels.append(printable(name)[-_LEGEND_LIMIT:] + runs)
    return labels


def _add_legend(figure: Figure, lines: list[Line2D], labels: list[str]) -> None:
    legend = figure.legend(lines, [""] * len(lines), loc="outside upper left", frameon=False)
    # As labels, names that begin with "_" would be left out, and those with "$" typeset.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def _shared_times(curves: Sequence[Curve]) -> NDArray[np.float64]:
    """Where any run was measured, within the stretch that all of them cover."""
    times = np.unique(np.concatenate([curve.times for curve in curves]))
    first = max(curve.times[0] for curve in curves)
    last = min(curve.times[-1] for curve in curves)
    times = times[(first <= times) & (times <= last)]
    kept = np.linspace(0, len(times) - 1, min(len(times), _MAX_POINTS)).round().astype(int)
    return np.asarray(times[kept])


def _interval(values: NDArray[np.float64]) -> tuple[float, float]:
    estimate = mean_of_runs(values)
    return estimate.low, estimate.high


def _extremes(values: NDArray[np.float64]) -> tuple[float, float]:
    return values.min(), values.max()


def _choose_scale(axis: Axis, set_scale: Callable[..., None], values: NDArray[np.float64]) -> None:
    """A log scale for values that span a wide range. A short linear stretch leads to any 0."""
    least = min(values[values > 0], default=np.inf)
    most = values.max()
    if most < _LOG_SPAN * least or values.min() < 0:
        return
    start = 10 ** np.floor(np.log10(least))
    multiples = (1, 2, 5) if most < _LOG_SPAN**2 * least else (1,)
    ticks = [tick for tick in LogLocator(subs=multiples).tick_values(start, most) if tick >= start]
    if values.min() > 0:
        set_scale("log")
    else:
        set_scale("symlog", linthresh=start, linscale=0.3)
        ticks.append(0)
    axis.set(major_locator=FixedLocator(ticks), minor_locator=NullLocator())
