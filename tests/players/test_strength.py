"""SalvoAI's levels stay in their bands. The games are seeded, so these figures are exact."""

import pytest

from benchmarks.levels import GAMES, HarmlessDodger
from salvo_gym.arena import evaluate


def solo_turns(name, rules):
    return evaluate(name, solo=True, rules=rules, games=GAMES).mean_turns


@pytest.mark.parametrize(
    ("name", "rules", "low", "high"),
    [
        ("random", "classic", 95.2, 95.6),  # Exactly 17 * 101 / 18 in the long run.
        ("easy", "salvo", 45, 60),
        ("medium", "salvo", 29, 34),
        ("hard", "salvo", 17, 25.3),
        ("hard", "classic", 17, 44.9),
    ],
)
def test_turns_to_sink_a_fleet_that_stays_put(name, rules, low, high):
    assert low <= solo_turns(name, rules) <= high


def test_the_dodge_costs_five_turns_and_hard_copes_with_it():
    result = evaluate("hard", HarmlessDodger("hard"), games=GAMES)
    assert result.wins == GAMES
    assert solo_turns("hard", "salvo") + 5 <= result.mean_turns <= 31.5


@pytest.mark.parametrize(("rules", "least"), [("salvo", 0.8), ("classic", 0.75)])
@pytest.mark.parametrize(("higher", "lower"), [("medium", "easy"), ("hard", "medium")])
def test_each_level_beats_the_one_below(higher, lower, rules, least):
    assert evaluate(higher, lower, rules=rules, games=2000).win_rate >= least


@pytest.mark.parametrize(("higher", "lower"), [("medium", "easy"), ("hard", "medium")])
def test_they_keep_their_order_in_sea_battle_where_luck_counts_for_more(higher, lower):
    assert evaluate(higher, lower, rules="sea-battle", games=4000).win_rate_ci95[0] > 0.5
