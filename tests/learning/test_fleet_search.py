"""The searches for the fleet that an agent takes longest to sink."""

from collections import Counter

import numpy as np
import pytest

from salvo_gym import Rules, make_agent, random_fleet
from salvo_gym.engine.fleets import check_fleet, decode_placement, encode_placement, ship_cells
from salvo_gym.players.agent import ActsInBatches
from salvo_gym.solver.fleets import played_turns
from salvo_gym.training.exploitation.budget import Budget
from salvo_gym.training.exploitation.fleet_model import FleetModel
from salvo_gym.training.exploitation.fleet_search import hardest_fleet
from salvo_gym.training.exploitation.model_search import ModelSearch
from salvo_gym.training.exploitation.ship_left_out import shortest_ship
from salvo_gym.training.exploitation.trials import Target, trials_against

SMALL = Rules(rows=4, cols=4, fleet=(3, 2))


class Sweeper(ActsInBatches):
    """Fires at every cell in order, and counts what it is shown."""

    moves = dodges_seen = 0

    def act_batch(self, views):
        self.moves += len(views)
        self.dodges_seen += views.enemy_waters.has_moved.sum()
        return views.action_masks.argmax(axis=1)


def solo_trials(agent, rules):
    rng = np.random.default_rng(0)
    return trials_against(Target(agent), rules, rng, solo=True, dodger=None, workers=1)


def left_out_turns(agent, rules, fleets):
    with solo_trials(agent, rules) as trials:
        return trials.turns("with a ship left out", Budget.of(1, None), fleets)


def with_ship_at(rules, fleet, code):
    """The fleet with its shortest ship moved, or `None` if that isn't legal."""
    moved = list(fleet)
    moved[shortest_ship(rules)] = decode_placement(rules, code)
    try:
        return tuple(moved) if check_fleet(rules, moved) == tuple(moved) else None
    except ValueError:
        return None


@pytest.mark.parametrize("touching", [True, False])
@pytest.mark.parametrize("lengths", [(3, 2), (1, 4, 3), (2,)])
def test_a_game_with_a_ship_left_out_times_just_its_legal_placements(lengths, touching):
    rules = Rules(rows=9, cols=8, fleet=lengths, touching=touching)
    fleet = random_fleet(rules, 0)
    turns = left_out_turns("hard", rules, [fleet])[0]
    is_legal = [with_ship_at(rules, fleet, code) is not None for code in range(2 * rules.cells)]
    assert np.isfinite(turns).tolist() == is_legal


def test_a_ship_that_is_found_last_costs_just_what_it_does_in_a_real_game():
    rules = Rules.of("classic", rows=9, cols=8, fleet=(3, 1, 2))
    fleet = ((2, 2, "H"), (8, 7, "H"), (4, 0, "V"))
    turns = left_out_turns(Sweeper(), rules, [fleet])[0]
    codes = np.flatnonzero(np.isfinite(turns))
    fleets = [with_ship_at(rules, fleet, code) for code in codes]
    real = played_turns(Sweeper(), rules, fleets, np.arange(len(fleets), dtype=np.uint64))
    is_found_last = codes // 2 > 5 * rules.cols
    assert turns[codes][is_found_last].tolist() == real[is_found_last].tolist()
    assert is_found_last.sum() == 31
    # Anywhere else it is an estimate, which allows for a seeker that speeds up afterwards.
    assert (0.7 * real < turns[codes]).all()


def test_placements_that_look_the_same_cost_half_a_miss_each():
    rules = Rules.of("classic", rows=3, cols=3, fleet=(2,))
    turns = left_out_turns(Sweeper(), rules, [random_fleet(rules, 0)])[0]
    assert turns[encode_placement(rules, (0, 0, "H"))] == 2.5  # The first shot finds two.
    assert turns[encode_placement(rules, (0, 2, "V"))] == 4  # The third finds only this one.


def test_with_a_ship_left_out_the_agent_always_has_a_place_left_to_find_it():
    class Checker(Sweeper):
        def act_batch(self, views):
            water = ~views.enemy_waters.fired
            has_room = (water[:, 1:] & water[:, :-1]).any(axis=(1, 2))
            assert (has_room | (water[:, :, 1:] & water[:, :, :-1]).any(axis=(1, 2))).all()
            return super().act_batch(views)

    checker = Checker()
    left_out_turns(checker, SMALL, [random_fleet(SMALL, seed) for seed in range(50)])
    assert checker.moves > 500


def test_the_model_expects_of_a_mirror_image_what_it_saw():
    rules = Rules(rows=6, cols=6, fleet=(3, 2))
    grids = np.zeros((4, 6, 6), bool)
    grids[0, 0, :3] = grids[1, 2, 1:4] = grids[2, 3:, 5] = grids[3, 2:5, 3] = True
    occupied = grids.reshape(4, -1)
    turns = np.repeat(np.float32([[12], [10]]), 72, axis=1)
    model = FleetModel(rules, occupied[:2], turns, games=np.float32([1000, 1000]))
    prediction = model.predict(occupied)
    corner, centre, other_corner, other_centre = prediction.turns.mean(axis=1)
    assert corner > other_corner > 11 > other_centre > centre
    assert prediction.errors[:2].max() < prediction.errors[2:].min()


def test_the_model_search_improves_on_the_fleets_that_it_starts_from():
    rules = Rules.of("salvo")
    seeds = np.arange(2000, dtype=np.uint64)
    hard = make_agent("hard")
    with solo_trials(hard, rules) as trials:
        search = ModelSearch(trials)
        search.start(hard, Budget.of(1000, None))
        first = played_turns(hard, rules, search.hardest(1) * len(seeds), seeds).mean()
        search.improve(Budget.of(100_000, None))
        last = played_turns(hard, rules, search.hardest(1) * len(seeds), seeds).mean()
    assert last > max(first + 0.5, 29.5)  # Uniform fleets take about 25 turns.


def test_the_finalists_hide_the_shortest_ship_in_several_places():
    rules = Rules.of("classic", rows=6, cols=6, fleet=(4, 3, 2))
    with solo_trials(Sweeper(), rules) as trials:
        search = ModelSearch(trials)
        search.start(Sweeper(), Budget.of(20_000, None))
        finalists = search.hardest(12)
    assert sorted(Counter(fleet[-1] for fleet in finalists).values()) == [4, 4, 4]


def test_the_hardest_fleet_covers_the_cell_that_a_sweep_reaches_last():
    rules = Rules.of("classic", rows=8, cols=8, fleet=(3, 2))
    fleet = hardest_fleet(Sweeper(), rules, Budget.of(100_000, None), seed=0)
    assert (7, 7) in [cell for ship in map(ship_cells, fleet, rules.fleet) for cell in ship]


def test_the_search_plays_with_the_dodge():
    sweeper = Sweeper()
    hardest_fleet(sweeper, SMALL, Budget.of(500, None), seed=0, dodger=make_agent("medium"))
    assert sweeper.dodges_seen > 0


@pytest.mark.parametrize("steps", [200, 20_000])
def test_the_search_keeps_near_its_budget_and_counts_every_turn(steps):
    sweeper = Sweeper()
    budget = Budget.of(steps, None)
    hardest_fleet(sweeper, SMALL, budget, seed=0, solo=True)
    assert steps <= budget.used == sweeper.moves <= steps * 1.05 + 400


@pytest.mark.parametrize(
    "rules",
    [
        Rules(rows=2, cols=2, fleet=(2,)),
        Rules(rows=2, cols=3, fleet=(3, 3)),
        Rules.of("sea-battle", placement=True),
        Rules.of("mini", volley=True, placement=True),
        Rules.of("mini", sunk_report="flag", sonar=2, fleet=(2, 3, 2)),
    ],
)
def test_the_search_finds_a_legal_fleet_under_any_rules(rules):
    fleet = hardest_fleet("hard", rules, Budget.of(3000, None), seed=0, dodger=make_agent("hard"))
    assert check_fleet(rules, fleet) == fleet


def test_an_agent_with_only_act_can_be_searched():
    class Plain:
        def act(self, view):
            return int(view.action_mask.argmax())

    fleet = hardest_fleet(Plain(), SMALL, Budget.of(2000, None), seed=0, solo=True)
    assert (3, 3) in [cell for ship in map(ship_cells, fleet, SMALL.fleet) for cell in ship]


@pytest.mark.slow
def test_workers_find_the_same_fleet_and_their_time_counts():
    rules = Rules.of("mini")
    budgets = {workers: Budget.of(30_000, None) for workers in (1, 2)}
    alone, spread = (
        hardest_fleet("medium", rules, budget, seed=0, dodger=make_agent("hard"), workers=workers)
        for workers, budget in budgets.items()
    )
    assert alone == spread
    assert budgets[1].used == budgets[2].used

    timed = Budget.of(None, 1)
    timed.part(0.5).spend(10, workers_seconds=60)
    assert timed.is_spent
