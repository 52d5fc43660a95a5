"""95% intervals for scores and ratings. docs/evaluation.md gives the methods and coverage."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_ELO = 400 / math.log(10)
# The standard deviation of a normal prior on each rating, which keeps a clean sweep's finite.
# Extra wins for each pair would too, but they add up, and pull a wide field far together.
PRIOR_SPREAD = 1000


class Estimate(NamedTuple):
    """A figure and its 95% interval, whose ends are NaN after a single game."""

    value: float
    low: float
    high: float


def wilson(rate: float, games: float) -> tuple[float, float]:
    """Wilson's interval, which stays honest near 0 and 1. `games` needn't be whole."""
    pull = _quantile(math.inf) ** 2 / games
    centre = (rate + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull)
    return (centre - margin if rate > 0 else 0.0), (centre + margin if rate < 1 else 1.0)


def mean_of_runs(scores: ArrayLike) -> Estimate:
    """Student's interval for the mean of two or more independent scores."""
    sample = np.asarray(scores, float)
    return _around(float(sample.mean()), [_variance_between(sample)])


class _Variance(NamedTuple):
    value: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class MeanScores:
    """Several runs' mean scores in the same games. A method is some of those runs, by index.

    Attributes:
        covariance: That of the means, had other games been drawn.
        draws: How many independent draws the games amount to.
    """

    means: NDArray[np.float64]
    covariance: NDArray[np.float64]
    draws: int

    def standard_error(self, run: int) -> float:
        return float(np.sqrt(np.maximum(self.covariance[run, run], 0)))

    def mean(self, method: range) -> Estimate:
        return _around(*self._contrast(method))

    def rate(self, method: range) -> Estimate:
        """Wilson's interval, for as many games as the runs are worth (Korn and Graubard)."""
        rate, variances = self._contrast(method)
        games = float(self.draws)
        if len(method) > 1 and 0 < rate < 1 and (margin := _margin(variances)) > 0:
            games = min(
                rate * (1 - rate) * (_quantile(math.inf) / margin) ** 2, games * len(method)
            )
        return Estimate(rate, *wilson(rate, games))

    def mean_difference(self, first: range, second: range) -> Estimate:
        return _around(*self._contrast(first, second))

    def rate_difference(self, first: range, second: range) -> Estimate:
        """Two games are added, one that only each side wins (Bonett and Price).

        Otherwise two agents that happened never to differ would get an interval of no width.
        """
        gap, (of_games, *of_runs) = self._contrast(first, second)
        games, padded = self.draws, self.draws + 2
        squares = games**2 * of_games.value + 2 + 2 * games * gap**2 / padded
        of_games = of_games._replace(value=squares / padded**2)
        _, low, high = _around(gap * games / padded, [of_games, *of_runs])
        return Estimate(gap, float(np.maximum(low, -1)), float(np.minimum(high, 1)))

    def _contrast(self, *methods: range) -> tuple[float, list[_Variance]]:
        """A method's mean, less any second one's, and its variance from games and from runs."""
        weights = np.zeros(len(self.means))
        of_runs, counted_twice = [], 0.0
        for sign, runs in zip((1, -1), methods, strict=False):
            weights[runs] = sign / len(runs)
            if len(runs) > 1:
                of_runs.append(_variance_between(self.means[runs]))
                # Each run's own luck in the games already shows in the spread between runs.
                block = self.covariance[np.ix_(runs, runs)]
                counted_twice += (block.diagonal().mean() - block.mean()) / (len(runs) - 1)
        of_games = float(np.maximum(weights @ self.covariance @ weights - counted_twice, 0))
        first, *second = (float(self.means[runs].mean()) for runs in methods)
        return first - sum(second), [_Variance(of_games, self.draws - 1), *of_runs]


class ScoreSums:
    """Exact sums of several runs' scores in the same games, in room that doesn't grow with them.

    Args:
        runs: How many runs play each game.
        cycle: What the games take in turn, such as enemy fleets. All games that take equal items
            count as one draw. With only one item, figures are about that item alone.
    """

    def __init__(self, runs: int, cycle: Sequence[Hashable] = ()) -> None:
        ids: dict[Hashable, int] = {}
        self._groups = np.array([ids.setdefault(item, len(ids)) for item in cycle], np.intp)
        # A draw is a row: its number of games, and then each run's total score in them.
        self._group_rows = np.zeros((len(ids), 1 + runs), np.int64)
        self._products = np.zeros((1 + runs, 1 + runs), np.int64)
        self.games = 0

    def add(self, scores: ArrayLike) -> None:
        """The next games' scores, of shape `(runs, games)`."""
        rows = np.insert(np.asarray(scores, np.int64).T, 0, 1, axis=1)
        self._products += rows.T @ rows
        if len(self._groups):
            numbers = np.arange(self.games, self.games + len(rows))
            np.add.at(self._group_rows, self._groups[numbers % len(self._groups)], rows)
        self.games += len(rows)

    def mean_scores(self) -> MeanScores:
        means = self._products[0, 1:] / self.games
        products, draws = self._products.astype(float), self.games
        groups = self._group_rows[self._group_rows[:, 0] > 0].astype(float)
        if len(groups) > 1:
            products, draws = groups.T @ groups, len(groups)
        to_residuals = np.insert(np.eye(len(means)), 0, -means, axis=1)
        scale = draws / (draws - 1) / self.games**2 if draws > 1 else math.nan
        return MeanScores(means, scale * to_residuals @ products @ to_residuals.T, draws)


def _variance_between(scores: NDArray[np.float64]) -> _Variance:
    return _Variance(float(scores.var(ddof=1)) / len(scores), len(scores) - 1)


def _around(value: float, variances: Sequence[_Variance]) -> Estimate:
    margin = _margin(variances)
    return Estimate(value, value - margin, value + margin)


def _margin(variances: Sequence[_Variance]) -> float:
    """Student's, with Welch and Satterthwaite's degrees of freedom."""
    total = sum(part.value for part in variances)
    if not total > 0:
        return total  # 0 or NaN.
    freedom = 1 / sum((part.value / total) ** 2 / part.degrees_of_freedom for part in variances)
    return _quantile(freedom) * math.sqrt(total)


def _quantile(degrees_of_freedom: float) -> float:
    from scipy import special  # Importing it takes a third of a second.

    if math.isinf(degrees_of_freedom):
        return float(special.ndtri(0.975))
    return float(special.stdtrit(degrees_of_freedom, 0.975))


def bradley_terry(wins: NDArray[np.int64]) -> list[Estimate]:
    """The likeliest ratings, where `wins[i, j]` counts the games that `i` won against `j`.

    They are points above the field's mean, of which 400 are odds of 10 to 1.
    """
    from scipy import optimize, special  # Importing them takes half a second.

    size, played = len(wins), wins + wins.T
    precision = (_ELO / PRIOR_SPREAD) ** 2

    def surplus_and_slope(strengths: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        """Expected minus real wins, plus the prior's pull, which also holds the mean at 0."""
        chance = special.expit(strengths[:, None] - strengths)
        variance = played * chance * (1 - chance)
        information = np.diag(variance.sum(axis=1) + precision) - variance
        return (played * chance - wins).sum(axis=1) + precision * strengths, information

    strengths = optimize.root(surplus_and_slope, np.zeros(size), jac=True, method="lm").x
    # Ratings are measured from the field's mean, so the doubt about that mean drops out.
    covariance = np.linalg.inv(surplus_and_slope(strengths)[1]) - 1 / (precision * size)
    margins = special.ndtri(0.975) * np.sqrt(np.diag(covariance))
    return [
        Estimate(value, value - margin, value + margin)
        for value, margin in zip(
            (_ELO * strengths).tolist(), (_ELO * margins).tolist(), strict=True
        )
    ]
