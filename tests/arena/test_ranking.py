import math
import random
from collections import Counter

import numpy as np
import pytest

from salvo_gym.arena.statistics.intervals import bradley_terry
from salvo_gym.arena.tournament.schedule import bracket_size, double_elimination


def test_two_players_ratings_are_close_to_their_log_odds():
    winner, loser = bradley_terry(np.array([[0, 75], [25, 0]]))
    margin = 1.96 * math.sqrt(1 / 75 + 1 / 25) * 400 / math.log(10) / 2
    assert winner.value == pytest.approx(200 * math.log10(3), rel=2e-3)
    assert loser.value == pytest.approx(-winner.value)
    assert winner.high - winner.value == pytest.approx(margin, rel=2e-3)


@pytest.mark.parametrize("size", [2, 5, 64])
def test_clean_sweeps_have_finite_ratings_in_order(size):
    ratings = np.array(bradley_terry(np.triu(np.full((size, size), 20_001), 1)))
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings[:, 0]) < 0).all()


def test_the_better_half_is_rounded_up_to_a_power_of_two():
    sizes = {2: 2, 3: 2, 4: 2, 5: 4, 8: 4, 9: 8, 16: 8, 17: 16, 64: 32}
    assert {players: bracket_size(players) for players in sizes} == sizes


@pytest.mark.parametrize("size", [2, 4, 8, 32])
@pytest.mark.parametrize("seed", range(4))
def test_everyone_but_the_champion_loses_exactly_twice(size, seed):
    players, losses, coin = [f"p{n}" for n in range(size)], Counter(), random.Random(seed)

    def play(_, pairs):
        assert len({player for pair in pairs for player in pair}) == 2 * len(pairs)
        assert all(losses[player] < 2 for pair in pairs for player in pair)
        results = [tuple(coin.sample(pair, 2)) for pair in pairs]
        losses.update(loser for _, loser in results)
        return results

    champion = double_elimination(players, play)
    assert losses.pop(champion, 0) < 2
    assert losses == dict.fromkeys(set(players) - {champion}, 2)


def test_the_best_seeds_meet_last():
    rounds = {}

    def play(name, pairs):
        rounds[name] = ["".join(pair) for pair in pairs]
        return [tuple(sorted(pair)) for pair in pairs]

    assert double_elimination("12345678", play) == "1"
    assert rounds["winners 1"] == ["18", "27", "36", "45"]
    assert rounds["winners 2"] == ["14", "23"]
    assert rounds["final"] == ["12"]
