"""How much work the solver takes on, and how it refuses more."""

import math
import time

from salvo_gym.engine.rules import Rules

DEFAULT_STEPS = 2_000_000
MOST_CELLS = 20  # Three sets of cells share one 64-bit key.

_MOST_FLEETS = 500  # Each node of the seeker's graph has a bit for every fleet.
_LARGEST_GRAPH_SIZE = 2e7
_EDGES_PER_STEP = 15
_FEWEST_EDGES = 5_000_000  # Enough for every preset, whatever the budget.
_MOST_EDGES = 30_000_000
_CHART_SIZE_PER_STEP = 30
_LARGEST_CHART_SIZE = 2e8
_STEPS_PER_HISTORY = 2
_MOST_HISTORIES = 20_000_000


class NotExactError(ValueError):
    """A figure can't be worked out exactly. The message says why."""


class Limits:
    """What a budget of steps allows, and a deadline in CPU seconds from now.

    Attributes:
        most_edges: Of the seeker's graph.
        most_histories: The most pairs of a fleet and a history, for an agent with memory.
    """

    def __init__(self, steps: int = DEFAULT_STEPS, seconds: float = math.inf) -> None:
        self._steps = steps
        self._deadline = time.process_time() + seconds
        self.most_edges = min(max(_EDGES_PER_STEP * steps, _FEWEST_EDGES), _MOST_EDGES)
        self.most_histories = min(steps // _STEPS_PER_HISTORY, _MOST_HISTORIES)

    def check_time(self) -> None:
        if time.process_time() > self._deadline:
            raise NotExactError("The exact method ran out of time.")

    def check_graph(self, rules: Rules, fleets: int) -> None:
        """Refuse at once a board whose graph is sure to be too large."""
        if fleets > _MOST_FLEETS or _size(rules, fleets, marks=2) > _LARGEST_GRAPH_SIZE:
            raise NotExactError("The board is too large to find the best seeker.")

    def check_charts(self, rules: Rules, fleets: int) -> None:
        """Refuse a board with too many charts to follow a seeker through all of them."""
        size = _size(rules, fleets, marks=3 if rules.sonar else 2)
        if size > _LARGEST_CHART_SIZE:
            raise NotExactError("The board is too large to follow every chart.")
        if size > _CHART_SIZE_PER_STEP * self._steps:
            needed = math.ceil(size / _CHART_SIZE_PER_STEP)
            raise NotExactError(f"Following every chart needs a budget of {needed:,} steps.")


def _size(rules: Rules, fleets: int, marks: int) -> int:
    """The fleets times the ways to mark the cells, most of which never come up.

    Charts also differ by the order of the hits under flag reports, and by the pings that are left.
    """
    orders = 4 if rules.sunk_report == "flag" else 1
    ping_counts = 1 + min(rules.ping_channels, 3)
    return int(fleets * marks**rules.cells * orders * ping_counts)
