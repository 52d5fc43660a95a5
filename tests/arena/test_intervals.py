"""Every interval that is printed holds the truth about 95 times in 100, by simulation."""

import numpy as np
import pytest
from scipy import special, stats

from salvo_gym.arena.statistics.intervals import MeanScores, bradley_terry, mean_of_runs, wilson

TRIALS = 1500
A, B = range(1), range(1, 2)


def coverage(trial, trials=TRIALS):
    """`trial(generator)` gives estimates, or one, and the truth."""
    generator, is_covered = np.random.default_rng(0), []
    for _ in range(trials):
        estimates, truth = trial(generator)
        *_, low, high = np.array(estimates).T
        is_covered.append((low <= truth) & (truth <= high))
    return np.mean(is_covered)


def wins(generator, rates, games, spreads=0.0):
    """Runs whose chances differ by `spreads` probits, and who share half their luck in a game."""
    skills = special.ndtri(rates) * np.hypot(1, spreads) + spreads * generator.normal(
        size=len(rates)
    )
    luck = generator.normal(size=games) + generator.normal(size=(len(rates), games))
    return luck / np.sqrt(2) < skills[:, None]


def test_the_intervals_agree_with_scipys():
    scores = np.random.default_rng(0).integers(17, 100, (2, 30))
    paired = stats.ttest_rel(*scores).confidence_interval()
    assert MeanScores.of(scores).mean_difference(A, B)[1:] == pytest.approx(paired)
    for won in (0, 7, 30):
        expected = stats.binomtest(won, 30).proportion_ci(method="wilson")
        assert wilson(won / 30, 30) == pytest.approx(expected)


@pytest.mark.parametrize(("rate", "games"), [(0.5, 100), (0.87, 1000), (0.994, 4000)])
def test_a_win_rate(rate, games):
    def trial(generator):
        return wilson(generator.binomial(games, rate) / games, games), rate

    assert 0.93 < coverage(trial) < 0.97


@pytest.mark.parametrize(
    ("rates", "games"), [((0.5, 0.5), 100), ((0.87, 0.72), 300), ((0.994, 0.9995), 1000)]
)
def test_a_difference_of_win_rates(rates, games):
    def trial(generator):
        return MeanScores.of(wins(generator, rates, games)).rate_difference(A, B), rates[0] - rates[
            1
        ]

    assert 0.93 < coverage(trial) < 0.97


def test_agents_that_never_differed_are_not_declared_equal():
    _, low, high = MeanScores.of(np.ones((2, 100))).rate_difference(A, B)
    assert low < -0.01 < 0.01 < high


@pytest.mark.parametrize(("fleets", "games"), [(100, 100), (5, 200), (30, 45)])
def test_turns_against_fleets_that_may_be_cycled(fleets, games):
    def trial(generator):
        by_fleet = generator.poisson([[30], [32]], (2, fleets))
        turns = by_fleet[:, np.arange(games) % fleets] + generator.geometric(0.2, (2, games))
        scores = MeanScores.of(turns, range(fleets))
        return [scores.mean(A), scores.mean_difference(A, B)], np.array([35, -2])

    assert 0.93 < coverage(trial) < 0.97


@pytest.mark.parametrize(("rate", "spread"), [(0.6, 0.0), (0.85, 0.1), (0.97, 0.4)])
def test_five_seeds_against_five_and_against_one(rate, spread):
    def trial(generator):
        spreads = np.array([spread] * 10 + [0])
        scores = MeanScores.of(wins(generator, [rate] * 5 + [rate - 0.05] * 6, 300, spreads))
        first, second, single = range(5), range(5, 10), range(10, 11)
        differences = [scores.rate_difference(first, other) for other in (second, single)]
        return [scores.rate(first), *differences], np.array([rate, 0.05, 0.05])

    assert 0.92 < coverage(trial, 600) < 0.985


def test_a_learning_curves_band():
    assert 0.93 < coverage(lambda generator: (mean_of_runs(generator.normal(size=5)), 0)) < 0.97


@pytest.mark.parametrize(
    ("truth", "games"),
    [
        ([-200, -50, 0, 250], 101),
        (np.linspace(-1000, 1000, 12), 101),
        (np.linspace(-1000, 1000, 12), 5),
        ([-1500, -400, -100, 200, 400, 650, 750], 1001),
    ],
)
def test_ratings(truth, games):
    truth = np.array(truth)
    chances = 1 / (1 + 10 ** ((truth - truth[:, None]) / 400))

    def trial(generator):
        won = np.triu(generator.binomial(games, chances), 1)
        return bradley_terry(won + np.tril(games - won.T, -1)), truth

    assert 0.93 < coverage(trial, 250) < 0.98
