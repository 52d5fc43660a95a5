"""Bradley-Terry ratings, on the Elo scale."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ELO = 400 / math.log(10)
_PRIOR_WINS = 0.5  # Added for both sides of each pair, so that a clean sweep has a finite rating.


class Rating(NamedTuple):
    """Points above the field's mean, with a 95% interval. 400 points are odds of 10 to 1."""

    value: float
    low: float
    high: float


def bradley_terry(wins: NDArray[np.int64]) -> list[Rating]:
    """The likeliest ratings, where `wins[i, j]` counts the games that `i` won against `j`."""
    from scipy import optimize, special  # Importing them takes half a second.

    size = len(wins)
    won = wins + _PRIOR_WINS * (1 - np.eye(size))
    played = won + won.T

    def surplus_and_slope(strengths: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        """Expected minus real wins. Games fix only differences, so the sum is held at 0 too."""
        chance = special.expit(strengths[:, None] - strengths)
        variance = played * chance * (1 - chance)
        information = np.diag(variance.sum(axis=1)) - variance
        return (played * chance - won).sum(axis=1) + strengths.sum(), information + 1

    strengths = optimize.root(surplus_and_slope, np.zeros(size), jac=True, method="lm").x
    covariance = np.linalg.inv(surplus_and_slope(strengths)[1]) - 1 / size**2
    margins = special.ndtri(0.975) * np.sqrt(np.diag(covariance))
    return [
        Rating(value, value - margin, value + margin)
        for value, margin in zip(
            (_ELO * strengths).tolist(), (_ELO * margins).tolist(), strict=True
        )
    ]
