"""What can be learnt of an opponent: where it puts its ships, and where it searches.

Each habit of placing is a mixture of theories, weighted by how well they predicted the games so
far. It is used only once it has predicted them clearly better than the plain theory, which is that
the opponent has no habit.
"""

from collections import deque
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.scenario import FREELY, SPACINGS
from salvo_gym.agents.posterior.belief import Belief, Effort, Prior, infer
from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.events import Event
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View

Indices: TypeAlias = range | NDArray[np.integer]

# Theories are judged on this many of the latest games.
MEMORY = 100
# The log-likelihood by which a mixture must beat the plain theory to be used.
PROOF = 6.0
# A spacing under this share isn't worth solving for, and no placement's odds fall below it.
NEGLIGIBLE = 0.02
# Each game fades the counts of placements by these factors: a recent and a lasting favourite.
RECENT_FADE = 0.5
LASTING_FADE = 0.98
# Cell counts start from this many ships seen and expected, and fade like the lasting favourite.
PSEUDOCOUNT = 2.0
# Each of the opponent's searches fades the earlier ones by this factor.
SEARCH_FADE = 0.97
# A guess at a search's time, from before any was seen, counts for this many searches.
GUESS_WEIGHT = 4.0
# A search comes upon a short ship after about this share of the cells that it has left.
FOUND_AFTER = 1 / 3

_FADES = np.array([RECENT_FADE, LASTING_FADE])
_PLAIN = 0  # The plain theory's index in every mixture.
_EFFORT = Effort(samples=1000, listed=1000)
_FITTING_STEPS = 60


class SpacingHabit:
    """Whether the opponent's ships touch."""

    def __init__(self, rules: Rules) -> None:
        self._effort = _EFFORT.scaled_to(rules)
        # For each spacing that a fleet can keep, the belief before any move.
        self._openings: dict[int, Belief] = {}
        first_view = Game(rules).view(0)
        spacings = SPACINGS if rules.touching else [FREELY]
        for spacing in spacings:
            belief = self._infer(first_view, spacing, seed=0)
            if belief is not None:
                self._openings[spacing] = belief
        self._ratios: deque[Reals] = deque(maxlen=MEMORY)
        self._shares = _plain(len(self._openings))

    @property
    def spacings(self) -> tuple[tuple[int, float], ...]:
        """As `Prior.spacings`."""
        free = self._openings[FREELY].log_mass
        return tuple(
            (spacing, share * np.exp(free - opening.log_mass))
            for share, (spacing, opening) in zip(self._shares, self._openings.items(), strict=True)
            if share > NEGLIGIBLE
        )

    @property
    def opening_chances(self) -> Reals:
        """Where this habit alone would put each ship."""
        by_spacing = [opening.chances for opening in self._openings.values()]
        return np.tensordot(self._shares, by_spacing, axes=1)

    def observe(self, view: View) -> None:
        log_likelihoods = np.full(len(self._openings), -np.inf)
        for index, (spacing, opening) in enumerate(self._openings.items()):
            belief = self._infer(view, spacing, view.seed)
            if belief is not None:
                log_likelihoods[index] = belief.log_mass - opening.log_mass
        if np.isfinite(log_likelihoods[_PLAIN]):
            self._ratios.append(np.exp(log_likelihoods - log_likelihoods[_PLAIN]))
            self._shares = _fit_mixture(np.array(self._ratios), np.ones(len(self._ratios)))

    def _infer(self, view: View, spacing: int, seed: int) -> Belief | None:
        """The posterior, if the opponent always keeps this spacing."""
        return infer(view, Prior(spacings=((spacing, 1.0),)), self._effort, seed)


class PlacementHabit:
    """Which cells and placements the opponent favours, at the start or when it dodges.

    Attributes:
        odds: By ship and placement, or `None` while no habit is proven.
    """

    def __init__(self, rules: Rules) -> None:
        self.odds: Reals | None = None
        self._footprints = footprints_of(rules)
        # By cell: the ships that lay there, and those that chance would have put there.
        self._seen = np.zeros(rules.cells)
        self._expected = np.zeros(rules.cells)
        # (fades, ships, placements): how often the ship lay there.
        self._favourites = np.zeros((len(_FADES), *self._footprints.on_board.shape))
        self._ratios: deque[Reals] = deque(maxlen=MEMORY)
        self._counts: deque[Reals] = deque(maxlen=MEMORY)

    def observe(self, chances: Reals, baseline: Reals) -> None:
        """Learn from where the ships turned out to be, given where chance would have put them.

        A ship's `chances` sum to less than 1 if it may not have been placed, as in a dodge.
        """
        counts = chances.sum(axis=1)
        baseline = _rows_to_one(baseline)
        ratios = (self._theories(baseline) * _rows_to_one(chances)).sum(axis=2)  # (theories, ships)
        self._ratios.append(ratios.T)
        self._counts.append(counts)

        self._favourites = _FADES[:, None, None] * self._favourites + chances
        self._seen = LASTING_FADE * self._seen + self._footprints.sum_over(chances)
        expected = self._footprints.sum_over(baseline * counts[:, None])
        self._expected = LASTING_FADE * self._expected + expected

        shares = _fit_mixture(np.concatenate(self._ratios), np.concatenate(self._counts))
        self.odds = None
        if shares[_PLAIN] < 1:
            even = _rows_to_one(self._footprints.on_board.astype(np.float64))
            self.odds = np.tensordot(shares, self._theories(even), axes=1) + NEGLIGIBLE

    def _theories(self, baseline: Reals) -> Reals:
        """Shape `(theories, ships, placements)`: odds, scaled to average 1 for each ship.

        The theories are the plain one, a weak and a full taste for some cells, and the favourites.
        """
        cell_odds = (self._seen + PSEUDOCOUNT) / (self._expected + PSEUDOCOUNT)
        by_cells = np.exp(self._footprints.sum_under(np.log(cell_odds)))
        odds = np.array([np.ones_like(by_cells), by_cells**0.5, by_cells, *self._favourites])
        means = (odds * baseline).sum(axis=2, keepdims=True)
        return np.asarray(np.divide(odds, means, out=np.ones_like(odds), where=means > 1e-9))


class SearchTimes:
    """How many turns later than average the opponent's search comes to each placement."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._footprints = footprints_of(rules)
        # Both are (ships, placements), and fade.
        self._sums = np.zeros(self._footprints.on_board.shape)
        self._searches = np.zeros_like(self._sums)

    def observe(self, attacks: Sequence[Event], is_open: NDArray[np.bool_]) -> None:
        """Learn from one search's shots and pings, for the placements that were open to a ship."""
        by_cell = self._first_turns(attacks).ravel()
        turns = by_cell[self._footprints.cells].min(axis=2) * is_open
        means = turns.sum(axis=1) / np.maximum(is_open.sum(axis=1), 1)
        self._sums = SEARCH_FADE * self._sums + (turns - means[:, None]) * is_open
        self._searches = SEARCH_FADE * self._searches + is_open

    def estimate(self, ships: Indices, placements: Indices, guess: Reals | float = 0.0) -> Reals:
        """Those turns, for some placements: the `guess` at first, and the records as they grow."""
        total = GUESS_WEIGHT * guess + self._sums[ships, placements]
        return np.asarray(total / (GUESS_WEIGHT + self._searches[ships, placements]))

    def _first_turns(self, attacks: Sequence[Event]) -> Reals:
        """Shape `(rows, cols)`: the turn of the first attack that reached each cell."""
        turns = np.full((self._rules.rows, self._rules.cols), np.inf)
        for turn, attack in reversed(list(enumerate(attacks))):
            row, col = attack["cell"]
            reach = 1 if attack["move"] == "sonar" else 0
            rows = slice(max(row - reach, 0), row + reach + 1)
            cols = slice(max(col - reach, 0), col + reach + 1)
            turns[rows, cols] = turn
        # The game ended before the search came to the rest: suppose that it had kept its pace.
        is_unsearched = np.isinf(turns)
        turns_left = len(attacks) * is_unsearched.sum() / (~is_unsearched).sum()
        turns[is_unsearched] = len(attacks) + FOUND_AFTER * turns_left
        return turns


def _fit_mixture(ratios: Reals, counts: Reals) -> Reals:
    """The theories' shares, by expectation-maximisation.

    `ratios[observation, theory]` is a likelihood relative to the plain theory's.
    """
    ratios = ratios[counts > 0]
    counts = counts[counts > 0]
    theories = ratios.shape[1]
    shares = np.full(theories, 1 / theories)
    for _ in range(_FITTING_STEPS):
        credit = shares * ((counts / (ratios @ shares)) @ ratios)
        credit[_PLAIN] += 1  # A prior of one observation in its favour.
        shares = credit / credit.sum()
    log_likelihood_gain = counts @ np.log(ratios @ shares)
    return shares if log_likelihood_gain > PROOF else _plain(theories)


def _plain(theories: int) -> Reals:
    """Shares that go wholly to the plain theory."""
    return np.eye(1, theories, _PLAIN).ravel()


def _rows_to_one(values: Reals) -> Reals:
    totals = values.sum(axis=1, keepdims=True)
    return np.asarray(values / np.where(totals > 0, totals, 1))
