"""Learning curves, with bands over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from salvo_gym.arena.intervals import mean_of_runs
from salvo_gym.arena.methods import Curve
from salvo_gym.text import printable

_LABEL_LIMIT = 60
_MAX_POINTS = 500


def plot_curves(methods: Mapping[str, Sequence[Curve]]) -> Figure:
    """Each run as a faint line, under its method's mean and the 95% interval of that mean."""
    figure = Figure(figsize=(6.4, 4 + 0.2 * len(methods)), layout="constrained")
    panel = figure.subplots()
    for index, curves in enumerate(methods.values()):
        colour = f"C{index}"
        for curve in curves:
            panel.plot(curve.steps, curve.scores, ".-", color=colour, lw=0.5, ms=2, alpha=0.4)
        steps = _shared_steps(curves)
        scores = np.array([np.interp(steps, curve.steps, curve.scores) for curve in curves])
        panel.plot(steps, scores.mean(axis=0), color=colour, label="mean")
        if len(curves) > 1 and len(steps):
            _, low, high = np.array([mean_of_runs(column) for column in scores.T]).T
            panel.fill_between(steps, low, high, color=colour, alpha=0.2, lw=0)
    panel.set(xlabel="training steps", ylabel="validation score")
    panel.xaxis.set_major_formatter(EngFormatter())
    legend = figure.legend(loc="outside upper left", frameon=False)
    # As labels, names that begin with "_" would be left out, and those with "$" typeset.
    for text, (name, curves) in zip(legend.get_texts(), methods.items(), strict=True):
        runs = f" ({len(curves)} runs, with the mean's 95% interval)" * (len(curves) > 1)
        text.set(text=printable(name)[-_LABEL_LIMIT:] + runs, parse_math=False)
    return figure


def _shared_steps(curves: Sequence[Curve]) -> NDArray[np.float64]:
    """Where any run was validated, within the stretch that all of them cover."""
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    first, last = max(c.steps[0] for c in curves), min(c.steps[-1] for c in curves)
    steps = steps[(first <= steps) & (steps <= last)]
    return np.asarray(steps[:: 1 + len(steps) // _MAX_POINTS])
