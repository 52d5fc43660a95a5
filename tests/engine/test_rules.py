"""Options and presets."""

import json

import numpy as np
import pytest

from salvo_gym import Rules
from salvo_gym.engine.fleets import check_fleet, random_fleet


def test_the_presets():
    classic = {"sonar": False, "reposition": False}
    assert Rules.of("salvo") == Rules(10, 10, (5, 4, 3, 3, 2), True, True, False, "cells")
    assert Rules.of("classic") == Rules(**classic)
    assert Rules.of("competition") == Rules(**classic, sunk_report="flag")
    assert Rules.of("mini") == Rules(6, 6, (3, 2, 2))


def test_one_ping_is_not_unlimited_and_none_is_off():
    assert len({Rules(sonar=1), Rules(sonar=True)}) == 2
    assert len({Rules(sonar=0), Rules(sonar=False)}) == 1


@pytest.mark.parametrize("sonar", [np.True_, np.int64(1)])
def test_numpy_values_survive_json(sonar):
    rules = Rules(rows=np.int8(7), fleet=np.array([3, 2]), sonar=sonar, volley=np.True_)
    assert Rules.of(**json.loads(json.dumps(rules.to_json()))) == rules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 1}, "rows must be a whole number from 2 to 26"),
        ({"cols": 27}, "cols must be"),
        ({"rows": 10.0}, "rows must be"),
        ({"fleet": ()}, "1 to 20 ship lengths"),
        ({"fleet": [2] * 21}, "1 to 20 ship lengths"),
        ({"fleet": "543"}, "1 to 20 ship lengths"),
        ({"rows": 4, "cols": 4, "fleet": (1,) * 5, "touching": False}, "without touching"),
        ({"volley": -1}, "volley, unless True or False, must be"),
        ({"placement": 1}, "placement must be True or False"),
        ({"fleet": (3, 0)}, "length must be"),
        ({"fleet": (11,)}, "length 11 doesn't fit"),
        ({"rows": 3, "cols": 3, "fleet": (3, 3, 2, 2)}, "needs 10 cells"),
        ({"fleet": [5] * 20}, "can't be laid out on a 10x10 board, or is too dense"),
        ({"sonar": -1}, "sonar"),
        ({"sonar": None}, "sonar"),
        ({"reposition": 1}, "True or False"),
        ({"volley": "no"}, "True or False"),
        ({"sunk_report": "flags"}, "Did you mean 'flag'"),
        ({"colums": 5}, "Did you mean 'cols'"),
    ],
)
def test_impossible_options_are_refused_with_the_reason(options, message):
    with pytest.raises(ValueError, match=message):
        Rules.of(**options)


@pytest.mark.parametrize(
    ("side", "fleet"),
    [
        (9, (4, 4, 4, 3, 3, 3, 3, 3)),
        (10, (6, 4, 4, 3, 3, 3, 2, 2, 2, 2)),
        (3, (1, 1, 1, 1)),  # It fills the board, margins included.
    ],
)
def test_the_crowded_boards_that_people_play_are_accepted(side, fleet):
    rules = Rules(rows=side, cols=side, fleet=fleet, touching=False)
    drawn = random_fleet(rules, 0)
    assert check_fleet(rules, drawn) == drawn


def test_a_volley_of_one_is_not_a_volley_for_each_ship():
    assert len({Rules(volley=1), Rules(volley=True), Rules(volley=0), Rules()}) == 3


def test_json_names_a_house_rule_only_where_it_is_used():
    assert Rules.of("sea-battle").to_json().keys() - Rules().to_json() == {"touching", "extra_shot"}
    assert Rules.of(Rules.of("sea-battle").to_json()) == Rules.of("sea-battle")
