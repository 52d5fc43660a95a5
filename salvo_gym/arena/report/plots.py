"""Learning curves, and a full benchmark's figures, as pictures."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FixedLocator, LogLocator, NullLocator
from numpy.typing import NDArray

from salvo_gym.arena.playing.series import Tally
from salvo_gym.arena.statistics.curves import Curve
from salvo_gym.arena.statistics.intervals import mean_of_runs
from salvo_gym.arena.statistics.results import YARDSTICK, Benchmark
from salvo_gym.files import replacing
from salvo_gym.players.scripted.style import LEVELS
from salvo_gym.text import printable

_AXIS_LABEL_LIMIT, _LEGEND_LIMIT = 30, 60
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
    figure, panel = _plot_curves(methods, _interval, "the mean's 95% interval")
    panel.set(xlabel="training steps", ylabel="validation score")
    return figure


def plot_gaps(methods: Mapping[str, Sequence[Curve]]) -> Figure:
    """Exploitability, with the range of each method's runs."""
    figure, panel = _plot_curves(methods, _extremes, "their range")
    panel.set(xlabel="games played", ylabel="gap, in turns (0 at equilibrium)")
    games, gaps = np.hstack([curve for curves in methods.values() for curve in curves])
    _choose_scale(panel.xaxis, panel.set_xscale, games)
    _choose_scale(panel.yaxis, panel.set_yscale, gaps)
    panel.autoscale()
    panel.xaxis.set_major_formatter(EngFormatter())
    panel.yaxis.set_major_formatter("{x:g}")
    panel.grid(alpha=0.3)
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


def _plot_curves(
    methods: Mapping[str, Sequence[Curve]],
    band: Callable[[NDArray[np.float64]], tuple[float, float]],
    band_name: str,
) -> tuple[Figure, Axes]:
    """Each run as a faint line, under its method's mean and a band around that."""
    figure = Figure(figsize=(6.4, 4 + 0.2 * len(methods)), layout="constrained")
    panel = figure.subplots()
    for index, curves in enumerate(methods.values()):
        colour = f"C{index}"
        for curve in curves:
            panel.plot(*curve, ".-", color=colour, lw=0.5, ms=2, alpha=0.4)
        times = _shared_times(curves)
        values = np.array([np.interp(times, *curve) for curve in curves])
        panel.plot(times, values.mean(axis=0), color=colour, label="mean")
        if len(curves) > 1 and len(times):
            low, high = np.array([band(column) for column in values.T]).T
            panel.fill_between(times, low, high, color=colour, alpha=0.2, lw=0)
    panel.xaxis.set_major_formatter(EngFormatter())
    legend = figure.legend(loc="outside upper left", frameon=False)
    # As labels, names that begin with "_" would be left out, and those with "$" typeset.
    for text, (name, curves) in zip(legend.get_texts(), methods.items(), strict=True):
        runs = f" ({len(curves)} runs, with {band_name})" * (len(curves) > 1)
        text.set(text=printable(name)[-_LEGEND_LIMIT:] + runs, parse_math=False)
    return figure, panel


def _shared_times(curves: Sequence[Curve]) -> NDArray[np.float64]:
    """Where any run was measured, within the stretch that all of them cover."""
    times = np.unique(np.concatenate([curve.times for curve in curves]))
    first, last = max(c.times[0] for c in curves), min(c.times[-1] for c in curves)
    times = times[(first <= times) & (times <= last)]
    kept = np.linspace(0, len(times) - 1, min(len(times), _MAX_POINTS)).round().astype(int)
    return np.asarray(times[kept])


def _interval(values: NDArray[np.float64]) -> tuple[float, float]:
    return mean_of_runs(values)[1:]


def _extremes(values: NDArray[np.float64]) -> tuple[float, float]:
    return values.min(), values.max()


def _choose_scale(axis: Axis, set_scale: Callable[..., None], values: NDArray[np.float64]) -> None:
    """A log scale for values that span a wide range. A short linear stretch leads to any 0."""
    least, most = min(values[values > 0], default=np.inf), values.max()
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
