"""Bradley-Terry ratings: points above the field's mean, of which 400 are odds of 10 to 1."""

import math

import numpy as np
from numpy.typing import NDArray

from salvo_gym.arena.intervals import Estimate

_ELO = 400 / math.log(10)
# The standard deviation of a normal prior on each rating, which keeps a clean sweep's finite.
# Extra wins for each pair would too, but they add up, and pull a wide field far together.
PRIOR_SPREAD = 1000


def bradley_terry(wins: NDArray[np.int64]) -> list[Estimate]:
    """The likeliest ratings, where `wins[i, j]` counts the games that `i` won against `j`."""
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
