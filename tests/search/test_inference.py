"""The posterior against brute force: every history is replayed through the engine."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from salvo_gym import Fire, Game, Ping, Reposition, Rules, decode_action
from salvo_gym.agents.inference.scenario import CORNERS_APART, FREELY, SIDES_APART
from salvo_gym.agents.posterior import heat_map, sample_fleets, sample_games
from salvo_gym.agents.posterior.belief import Effort, Prior, infer
from salvo_gym.engine.fleets import check_fleet, ship_cells
from tests.variants import wander

SMALL = Rules(rows=3, cols=4, fleet=(3, 2, 2))
COMPLETE = Effort(samples=50_000, listed=50_000)


def placements(rules, ship):
    every = product(range(rules.rows), range(rules.cols), "HV" if rules.fleet[ship] > 1 else "H")
    board = set(product(range(rules.rows), range(rules.cols)))
    return [where for where in every if board.issuperset(ship_cells(where, rules.fleet[ship]))]


def hulls(rules, fleet):
    return [set(ship_cells(*ship)) for ship in zip(fleet, rules.fleet, strict=True)]


def is_legal(rules, fleet):
    pairs = [pair for ships in combinations(hulls(rules, fleet), 2) for pair in product(*ships)]
    return all(max(abs(a - c), abs(b - d)) > (not rules.touching) for (a, b), (c, d) in pairs)


def all_fleets(rules):
    choices = [placements(rules, ship) for ship in range(len(rules.fleet))]
    return [fleet for fleet in product(*choices) if is_legal(rules, fleet)]


def continuations(game, events):
    """The enemy's present fleet in each way to play `events` on `game` with the same results."""
    for index, event in enumerate(events):
        if event["move"] == "reposition" and event["player"] == 1:
            for action in np.flatnonzero(game.view(1).action_mask):
                if isinstance(decode_action(game.rules, action), Reposition):
                    branch = game.copy()
                    branch.play(int(action))
                    yield from continuations(branch, events[index + 1 :])
            return
        seen = game.play((Fire if event["move"] == "fire" else Ping)(tuple(event["cell"])))
        if any(seen.get(key) != value for key, value in event.items()):
            return
    yield game.fleets[1]


def histories(view):
    """Every pair of the enemy's first and present fleet that gives player 0 this view."""
    first = view.events[0]["player"]
    for fleet in all_fleets(view.rules):
        game = Game(view.rules, fleets=(view.fleet, fleet), first=first)
        yield from ((fleet, now) for now in continuations(game, view.events))


def occupancy(rules, fleets):
    counts = np.zeros((rules.rows, rules.cols))
    for fleet in fleets:
        for cell in set().union(*hulls(rules, fleet)):
            counts[cell] += 1
    return counts / len(fleets)


def position(rules, seed, turns, dodge_at=None):
    """Player 0's view after random play, in which only the enemy may reposition."""
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    attacks = rules.actions.attacks
    while game.winner is None and game.view(0).turns < turns:
        view = game.view(game.player)
        mask = view.action_mask.copy()
        is_time = dodge_at is not None and game.view(0).turns >= dodge_at
        if game.player == 1 and is_time and mask[attacks:].any():
            game.play(attacks + int(rng.choice(np.flatnonzero(mask[attacks:]))))
            continue
        mask[attacks if rng.random() < 0.4 else rules.cells :] = False
        game.play(wander(rules, mask, rng, illegal=0))
    return game.view(0)


@pytest.mark.parametrize("sunk_report", ["cells", "flag"])
@pytest.mark.parametrize("dodge_at", [None, 2, 5])
@pytest.mark.parametrize(("seed", "turns"), [(0, 6), (2, 8), (3, 10)])
def test_the_posterior_is_brute_force(sunk_report, dodge_at, seed, turns):
    assert_is_brute_force(position(Rules.of(SMALL, sunk_report=sunk_report), seed, turns, dodge_at))


@pytest.mark.parametrize("dodge_at", [None, 2])
@pytest.mark.parametrize(
    "rules",
    [
        Rules(3, 3, (2, 1, 1), extra_shot=True),
        Rules(3, 3, (2, 1, 1), volley=2, sunk_report="flag"),
        Rules(4, 4, (3, 2, 1), touching=False),
        Rules(4, 4, (2, 2, 1), touching=False, sonar=False, extra_shot=True, sunk_report="flag"),
    ],
)
def test_the_posterior_is_brute_force_under_house_rules(rules, dodge_at):
    view = position(rules, seed=1, turns=5, dodge_at=dodge_at)
    assert view.enemy_waters.has_moved == (dodge_at is not None)
    assert_is_brute_force(view)


def assert_is_brute_force(view):
    fitting = list(histories(view))
    expected = occupancy(view.rules, [now for _, now in fitting]) * ~view.enemy_waters.fired

    belief = infer(view, Prior(), COMPLETE, 0)

    assert belief.is_exact
    assert np.exp(belief.log_mass) == pytest.approx(len(fitting))
    assert heat_map(view) == pytest.approx(expected)


def test_sampled_fleets_follow_the_posterior():
    view = position(Rules.of(SMALL, sunk_report="flag"), seed=1, turns=5, dodge_at=2)
    expected = Counter(now for _, now in histories(view))

    drawn = Counter(sample_fleets(view, 20_000, seed=0))

    assert view.enemy_waters.has_moved
    assert drawn.keys() == expected.keys()
    for fleet, count in expected.items():
        assert drawn[fleet] / 20_000 == pytest.approx(count / expected.total(), abs=0.01)
    occupied = sample_games(view, 20_000, seed=0).occupied(1).mean(axis=0)
    assert occupied == pytest.approx(occupancy(view.rules, list(expected.elements())), abs=0.015)


@pytest.mark.parametrize(
    ("options", "solo"),
    [
        ({}, False),
        ({"sunk_report": "flag", "volley": True}, False),
        ({"sunk_report": "flag"}, True),
        ({"placement": True, "touching": False, "extra_shot": True}, False),
    ],
)
def test_every_sampled_game_has_shown_the_player_just_what_it_saw(options, solo):
    rules = Rules(5, 5, (3, 2, 1), **options)
    game, rng = Game(rules, seed=3, solo=solo), np.random.default_rng(3)
    while game.winner is None:
        for player in range(2 - solo):
            view = game.view(player)
            games = sample_games(view, 3, seed=view.seed)
            assert {seen.information_state for seen in games.views(player)} == {
                view.information_state
            }
            assert (games.players == game.player).all()
        mask = game.view(game.player).action_mask
        dodges = rules.actions.attacks + np.flatnonzero(rules.actions.destinations(mask))
        is_time = len(dodges) and game.view(game.player).turns > 3
        game.play(int(rng.choice(dodges)) if is_time else wander(rules, mask, rng))
    assert game.view(0).enemy_waters.has_moved != solo


@pytest.mark.parametrize("dodge_at", [None, 2])
def test_thinned_particles_are_unbiased(dodge_at):
    view = position(Rules.of("mini", sunk_report="flag"), seed=4, turns=6, dodge_at=dodge_at)
    exact = infer(view, Prior(), Effort(10**6, 10**6), 0)

    samples = [infer(view, Prior(), Effort(40, 0), seed) for seed in range(200)]
    masses = np.exp([sample.log_mass - exact.log_mass for sample in samples])
    heat = np.average([sample.heat for sample in samples], axis=0, weights=masses)

    assert exact.is_exact
    assert not samples[0].is_exact
    assert masses.mean() == pytest.approx(1, abs=0.02)
    assert heat == pytest.approx(exact.heat, abs=0.01)


def test_the_opening_matches_the_published_exact_figures():
    view = Game().view(0)
    heat = heat_map(view)

    assert heat[[0, 0, 2, 4], [0, 4, 2, 4]] == pytest.approx([0.08, 0.1667, 0.1841, 0.2136], 0.03)
    assert heat.sum() == pytest.approx(17)
    fleets = np.exp(infer(view, Prior(), Effort(2000, 0), 0).log_mass)
    assert fleets == pytest.approx(30_093_975_536, rel=0.01)


@pytest.mark.parametrize(("spacing", "reach"), [(FREELY, 0), (SIDES_APART, 1), (CORNERS_APART, 2)])
def test_a_spacing_counts_the_fleets_that_keep_it(spacing, reach):
    rules = Rules(rows=4, cols=4, fleet=(3, 2, 2))

    def keeps_apart(fleet):
        ships = hulls(rules, fleet)
        pairs = [pair for i in range(3) for pair in product(ships[i], ships[i - 1])]
        return all((a - c) ** 2 + (b - d) ** 2 > reach for (a, b), (c, d) in pairs)

    belief = infer(Game(rules).view(0), Prior(spacings=((spacing, 1.0),)), COMPLETE, 0)

    assert np.exp(belief.log_mass) == pytest.approx(sum(map(keeps_apart, all_fleets(rules))))


def test_sampled_fleets_are_legal_fit_the_shots_and_depend_on_the_seed():
    view = position(Rules.of("competition"), seed=0, turns=40)
    chart = view.enemy_waters

    fleets = sample_fleets(view, 50, seed=1)

    assert fleets == sample_fleets(view, 50, seed=1) != sample_fleets(view, 50, seed=2)
    assert [check_fleet(view.rules, fleet) for fleet in fleets] == fleets
    assert (occupancy(view.rules, fleets)[chart.fired] == ~chart.misses[chart.fired]).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0, 0), "count"), ((10**6, 0), "count"), ((2.5, 0), "count"), ((1, -1), "seed")],
)
def test_bad_sampling_arguments_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sample_fleets(Game().view(0), *arguments)


def test_an_observation_is_not_taken_for_a_view():
    with pytest.raises(ValueError, match="Expected a View"):
        heat_map(Game().view(0).observation)
