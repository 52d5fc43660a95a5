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
    shrinkage = _quantile(math.inf) ** 2 / games  # The textbook's z squared over n.
    centre = (rate + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * (rate * (1 - rate) + shrinkage / 4)) / (1 + shrinkage)
    low = centre - margin if rate > 0 else 0.0
    high = centre + margin if rate < 1 else 1.0
    return low, high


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

    @classmethod
    def of(cls, scores: ArrayLike, fleets: Sequence[Hashable] = ()) -> "MeanScores":
        """From scores of shape `(runs, games)`.

        If the games took given `fleets` in turn, all games against one fleet count as one draw,
        which gives a cluster-robust covariance. With only one fleet, the figures are about it.
        """
        by_game = np.asarray(scores)
        games = by_game.shape[1]
        means = by_game.mean(axis=1)
        residuals = by_game - means[:, None]  # (runs, draws)
        numbers = {fleet: number for number, fleet in enumerate(dict.fromkeys(fleets[:games]))}
        if len(numbers) > 1:
            fleet_of_game = np.resize([numbers[fleet] for fleet in fleets[:games]], games)
            residuals = np.array([np.bincount(fleet_of_game, weights=run) for run in residuals])
        draws = residuals.shape[1]
        bessel = draws / (draws - 1) if draws > 1 else math.nan
        return cls(means, bessel * (residuals @ residuals.T) / games**2, draws)

    def standard_error(self, run: int) -> float:
        return float(np.sqrt(np.maximum(self.covariance[run, run], 0)))

    def mean(self, method: range) -> Estimate:
        return _around(*self._contrast(method))

    def rate(self, method: range) -> Estimate:
        """Wilson's interval, for as many games as the runs are worth (Korn and Graubard)."""
        rate, variances = self._contrast(method)
        games = float(self.draws)
        if len(method) > 1 and 0 < rate < 1 and (margin := _margin(variances)) > 0:
            effective_games = rate * (1 - rate) * (_quantile(math.inf) / margin) ** 2
            games = min(effective_games, games * len(method))
        return Estimate(rate, *wilson(rate, games))

    def mean_difference(self, first: range, second: range) -> Estimate:
        return _around(*self._contrast(first, second))

    def rate_difference(self, first: range, second: range) -> Estimate:
        """Two games are added, one that only each side wins (Bonett and Price).

        Otherwise two agents that happened never to differ would get an interval of no width.
        """
        difference, (of_games, *of_runs) = self._contrast(first, second)
        games = self.draws
        padded_games = games + 2
        # The sum of squared deviations, with the two added games, whose differences are 1 and -1.
        squares = games**2 * of_games.value + 2 + 2 * games * difference**2 / padded_games
        of_games = of_games._replace(value=squares / padded_games**2)
        padded = _around(difference * games / padded_games, [of_games, *of_runs])
        low, high = np.clip([padded.low, padded.high], -1, 1).tolist()
        return Estimate(difference, low, high)

    def _contrast(self, *methods: range) -> tuple[float, list[_Variance]]:
        """A method's mean, less any second one's, and its variance from games and from runs."""
        weights = np.zeros(len(self.means))
        value = 0.0
        of_runs = []
        counted_twice = 0.0
        for sign, runs in zip((1, -1), methods, strict=False):
            weights[runs] = sign / len(runs)
            value += sign * float(self.means[runs].mean())
            if len(runs) > 1:
                of_runs.append(_variance_between(self.means[runs]))
                # Each run's own luck in the games already shows in the spread between runs.
                block = self.covariance[np.ix_(runs, runs)]
                counted_twice += (block.diagonal().mean() - block.mean()) / (len(runs) - 1)
        of_games = float(np.maximum(weights @ self.covariance @ weights - counted_twice, 0))
        return value, [_Variance(of_games, self.draws - 1), *of_runs]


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

    size = len(wins)
    played = wins + wins.T
    precision = (_ELO / PRIOR_SPREAD) ** 2  # The prior's, for strengths in log-odds.

    def gradient_and_hessian(strengths: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        """Of the negative log-posterior. The prior also holds the strengths' mean at 0."""
        chance = special.expit(strengths[:, None] - strengths)
        gradient = (played * chance - wins).sum(axis=1) + precision * strengths
        variance = played * chance * (1 - chance)
        hessian = np.diag(variance.sum(axis=1) + precision) - variance
        return gradient, hessian

    strengths = optimize.root(gradient_and_hessian, np.zeros(size), jac=True, method="lm").x
    _, hessian = gradient_and_hessian(strengths)
    # Ratings are measured from the field's mean, so the doubt about that mean drops out.
    covariance = np.linalg.inv(hessian) - 1 / (precision * size)
    ratings = (_ELO * strengths).tolist()
    margins = (_ELO * special.ndtri(0.975) * np.sqrt(np.diag(covariance))).tolist()
    return [
        Estimate(rating, rating - margin, rating + margin)
        for rating, margin in zip(ratings, margins, strict=True)
    ]
