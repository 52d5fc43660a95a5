"""A view made from reported events is the view that the game itself gives."""

from dataclasses import asdict

import numpy as np
import pytest

from salvo_gym import Game, Rules, make_agent, view_from_events
from salvo_gym.agents.posterior import sample_games
from tests.variants import every_option, house_rules, wander

FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))
MOVED = {"player": 1, "move": "reposition"}


def shot(row, col, result, **more):
    return {"move": "fire", "cell": (row, col), "result": result, **more}


def ping(row, col, *found):
    return {"move": "sonar", "cell": (row, col), "found": found}


def positions(rules, seed, count=3):
    """Both players' views at some moments of a wandering game, and at its end."""
    rng, game, games = np.random.default_rng(seed), Game(rules, seed), []
    while game.player is not None:
        game.play(wander(rules, game.view(game.player).action_mask, rng))
        if game.events:
            games.append(game.copy())
    moments = [*rng.choice(games, count - 1), game]
    return [moment.view(int(rng.integers(2))) for moment in moments]


def same_chart(one, other):
    return all(map(np.array_equal, asdict(one).values(), asdict(other).values()))


@pytest.mark.parametrize(
    "variants",
    [every_option("mini"), *map(house_rules, ("dots", "strip", "mini")), [Rules.of("sea-battle")]],
    ids=["options", "dots", "strip", "mini", "sea-battle"],
)
def test_reported_events_give_the_games_own_view(variants):
    for seed, rules in enumerate(variants):
        for real in positions(rules, seed):
            told = {"events": real.events, "player": real.player, "seed": seed}
            whole = view_from_events(rules, fleet=real.opening_fleet, **told)
            assert whole.information_state == real.information_state
            assert (whole.seed, whole.winner) == (real.seed, real.winner)
            assert np.array_equal(whole.observation, real.observation)
            assert np.array_equal(whole.action_mask, real.action_mask)

            one_sided = view_from_events(rules, **told)
            assert same_chart(one_sided.enemy_waters, real.enemy_waters)
            assert (one_sided.turns, one_sided.pings_left) == (real.turns, real.pings_left)


def test_without_a_fleet_an_agent_plays_as_it_does_solo():
    game, agent = Game("salvo", 5, solo=True), make_agent("medium")
    while game.player is not None:
        action = agent.act(game.view(0))
        assert agent.act(view_from_events("salvo", game.events, seed=5)) == action
        game.play(action)


@pytest.mark.parametrize("options", [{}, {"volley": True}, {"sunk_report": "flag"}])
def test_search_can_go_on_from_a_one_sided_report_with_a_reposition(options):
    events = [shot(0, 0, "hit"), ping(3, 3, (2, 2)), MOVED, shot(0, 1, "miss"), shot(5, 5, "miss")]
    view = view_from_events(Rules.of("mini", **options), events)
    games = sample_games(view, 8, seed=0)
    assert all(guess.events == view.events for guess in games.views(0))
    assert (games.players == 0).all()
    assert (games.play_out(*["hard"] * (2 - games.solo)) >= 0).all()


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        (["B7"], "Event 1 must be a dict"),
        ([{"move": "jump"}], "Unknown move"),
        ([{"move": "fire", "cell": (0, 0)}], "needs 'result'"),
        ([shot(0, 0, "splash")], "Unknown result"),
        ([shot(6, 0, "hit")], "row must be"),
        ([shot(0, 0, "hit"), shot(0, 0, "miss")], "Event 2: You have already fired at A1"),
        ([shot(0, 0, "sunk", ship=1, cells=[(0, 0), (0, 1)])], "needs 2 cells in a line"),
        ([ping(0, 0, (2, 2))], "can't see C3"),
        ([shot(0, 0, "miss"), ping(0, 0, (0, 0))], "it was a miss"),
        ([ping(0, 0), ping(0, 0)], "would tell nothing"),
        ([ping(0, 0), shot(1, 1, "hit")], "Sonar found water at B2"),
        ([MOVED, MOVED], "only once"),
        ([shot(*divmod(cell, 6), "miss") for cell in range(36)], "Event 34: That leaves no room"),
    ],
)
def test_impossible_events_are_refused(events, reason):
    with pytest.raises(ValueError, match=reason):
        view_from_events("mini", events)


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([shot(0, 0, "miss"), shot(0, 1, "miss")], "the enemy's move"),
        ([shot(0, 0, "miss", player=1)], "Your fleet gives"),
        ([ping(0, 0) | {"player": 1}], "Your fleet gives"),
        ([{"move": "reposition", "ship": 0, "to": (2, 0, "H")}], "don't allow"),
    ],
)
def test_with_a_fleet_the_enemys_moves_must_fit_it(events, reason):
    with pytest.raises(ValueError, match=reason):
        view_from_events("mini", events, fleet=FLEET)
