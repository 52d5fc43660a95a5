"""Random fleets are uniform, and given ones are checked."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import chisquare

from salvo_gym import Game, Games, Rules, random_fleet
from salvo_gym.engine.fleet_styles import FLEET_STYLES
from salvo_gym.engine.fleets import check_fleet, decode_fleet
from tests.oracle import cells_of

# From the exact count of all 30,093,975,536 standard fleets by Canon-Regularis/mayflower.
EXACT_OCCUPANCY = {(0, 0): 0.0800, (0, 4): 0.1667, (2, 2): 0.1841, (4, 4): 0.2136}


def test_occupancy_matches_the_exact_figures():
    rules, size = Rules(), 20_000
    batches = (Games(rules, size, part) for part in range(10))
    grids = [batch.occupied(player).mean(0) for batch in batches for player in (0, 1)]
    occupancy = np.mean(grids, axis=0)
    for turns, (cell, exact) in product(range(4), EXACT_OCCUPANCY.items()):
        standard_error = np.sqrt(exact * (1 - exact) / (20 * size))
        assert np.rot90(occupancy, turns)[cell] == pytest.approx(exact, abs=4 * standard_error)


@pytest.mark.parametrize(
    "options",
    [
        {"rows": 3, "cols": 4, "fleet": (3, 3, 2)},
        {"rows": 2, "cols": 3, "fleet": (2, 1, 1)},
        {"rows": 4, "cols": 3, "fleet": (2, 1, 1), "touching": False},
        {"rows": 4, "cols": 4, "fleet": (3, 2), "touching": False},
    ],
    ids=str,
)
def test_every_fleet_of_a_crowded_board_is_equally_likely(options):
    """Here placing ship after ship would be far from uniform."""
    rules = Rules(**options)
    board = set(product(range(rules.rows), range(rules.cols)))
    berths = [
        [
            (*cell, way)
            for cell in board
            for way in "HV"[:length]
            if cells_of((*cell, way), length) <= board
        ]
        for length in rules.fleet
    ]
    legal = [
        fleet
        for fleet in product(*berths)
        if all(
            max(abs(row - other_row), abs(col - other_col)) > (not rules.touching)
            for ships in combinations(map(cells_of, fleet, rules.fleet), 2)
            for (row, col), (other_row, other_col) in product(*ships)
        )
    ]
    placements = Games(rules, 20_000).views().placements
    counts = Counter(decode_fleet(rules, codes) for codes in placements.tolist())
    assert set(counts) == set(legal)
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_seed_gives_the_same_fleets_whoever_starts_and_whatever_the_abilities():
    fleets = Game("salvo", 7).fleets
    assert fleets == Game("competition", 7, first=1).fleets == Game(seed=7, solo=True).fleets
    assert fleets[0] == random_fleet(Rules(), 7) != fleets[1]
    assert Game(seed=7, fleets=(fleets[1], None)).fleets[1] == fleets[1]


def test_styles_give_legal_fleets_that_live_up_to_their_names():
    rules, on_rim, touching = Rules(), Counter(), Counter()
    for (name, style), seed in product(FLEET_STYLES.items(), range(20)):
        ships = list(map(cells_of, check_fleet(rules, style(rules, seed)), rules.fleet))
        owners = {cell: index for index, ship in enumerate(ships) for cell in ship}
        for (row, col), owner in owners.items():
            on_rim[name] += bool({row, col} & {0, 9})
            touching[name] += owners.get((row + 1, col), owner) != owner
            touching[name] += owners.get((row, col + 1), owner) != owner
    assert on_rim["edges"] > 2 * on_rim["uniform"]
    assert 0 == touching["spaced"] < 2 * touching["uniform"] < touching["clustered"]


def test_ships_that_touch_at_a_corner_are_refused_only_if_they_may_not():
    fleet = [(0, 0, "H"), (1, 3, "V"), (5, 5, "V")]
    rules = Rules(rows=6, cols=6, fleet=(3, 2, 1))
    assert check_fleet(rules, fleet)[2] == (5, 5, "H")
    with pytest.raises(ValueError, match="Ships 0 and 1 touch"):
        check_fleet(Rules.of(rules, touching=False), fleet)


def test_fleets_are_taken_as_people_write_them():
    written = [[0.0, 0, "h"], (np.int64(2), 0, " H "), [4, np.float32(0), "Vertical"]]
    assert check_fleet(Rules.of("mini"), written) == ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))


@pytest.mark.parametrize(
    ("last_ships", "message"),
    [
        ([], "must list 3 placements"),
        ([(0, 2, "V")], r"Ships 0 and 2 overlap at \(0, 2\)"),
        ([(5, 5, "H")], "Ship 2, of length 2, leaves the grid"),
        ([(-1, 5, "V")], "Ship 2's row must be"),
        ([(4, 0.5, "V")], "Ship 2's column must be"),
        ([(4, 0, "X")], "Ship 2 needs a placement"),
        ([None], "Ship 2 needs a placement"),
    ],
)
def test_an_illegal_fleet_is_refused_by_ship(last_ships, message):
    with pytest.raises(ValueError, match=message):
        Game("mini", fleets=(None, [(0, 0, "H"), (2, 0, "H"), *last_ships]))
