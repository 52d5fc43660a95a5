"""What can be learnt of where an opponent looks."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.events import Event
from salvo_gym.engine.rules import Rules

Indices: TypeAlias = range | NDArray[np.integer]

# Each search fades the earlier ones by this factor.
FADE = 0.97
# A guess made without these records counts for this many searches.
GUESS_WEIGHT = 4.0
# A search comes upon a short ship after about this share of the cells that it has left.
FOUND_AFTER = 1 / 3


class SearchTimes:
    """How many turns later than average the opponent's search comes to each placement."""

    def __init__(self, rules: Rules) -> None:
        self._rules, self._footprints = rules, footprints_of(rules)
        self._sums = np.zeros(self._footprints.on_board.shape)
        self._searches = np.zeros_like(self._sums)

    def observe(self, probes: Sequence[Event], open_to_use: NDArray[np.bool_]) -> None:
        """Learn from one search's shots and pings, for the placements that could have been used."""
        rules = self._rules
        first_probed = np.full((rules.rows, rules.cols), np.inf)
        for turn, probe in reversed(list(enumerate(probes))):
            (row, col), reach = probe["cell"], int(probe["move"] == "sonar")
            rows = slice(max(row - reach, 0), row + reach + 1)
            first_probed[rows, max(col - reach, 0) : col + reach + 1] = turn
        # The game ended before the search came to the rest: suppose that it had kept its pace.
        unprobed = np.isinf(first_probed)
        turns_left = len(probes) * unprobed.sum() / (~unprobed).sum()
        first_probed[unprobed] = len(probes) + FOUND_AFTER * turns_left
        turns = first_probed.ravel()[self._footprints.cells].min(axis=2) * open_to_use
        means = turns.sum(axis=1) / np.maximum(open_to_use.sum(axis=1), 1)
        self._sums = FADE * self._sums + (turns - means[:, None]) * open_to_use
        self._searches = FADE * self._searches + open_to_use

    def estimate(self, ships: Indices, placements: Indices, guess: Reals | float = 0.0) -> Reals:
        """Those turns, for some placements: the `guess` at first, and the records as they grow."""
        total = GUESS_WEIGHT * guess + self._sums[ships, placements]
        return np.asarray(total / (GUESS_WEIGHT + self._searches[ships, placements]))
