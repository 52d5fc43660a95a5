"""Hide-and-seek is solo play after player 1 has placed its fleet, and it is zero-sum."""

import pickle

import numpy as np
import pytest

from salvo_gym import Game, Games, Rules
from tests.variants import house_rules, wander

FLEET = ((0, 0, "H"), (1, 3, "V"))


@pytest.mark.parametrize("rules", [r for r in house_rules("strip") if not r.volley], ids=str)
def test_it_is_solo_play_against_the_fleet_that_was_placed(rules):
    rng = np.random.default_rng(0)
    games, returns = Games(rules, 1, 3, hide_and_seek=True), np.zeros(2)
    rules = games.rules
    while games.players[0] == 1:
        returns += games.step([wander(rules, games.action_masks[0], rng, illegal=0)])[0]
    assert not returns.any()

    solo = Game(rules, 3, fleets=Game.of(games, 0).fleets, solo=True)
    while games.players[0] >= 0:
        assert games.players[0] == 0
        assert (games.observations[0] == solo.view(0).observation).all()
        assert (games.action_masks[0] == solo.view(0).action_mask).all()
        action = wander(rules, games.action_masks[0], rng)
        returns += games.step([action])[0]
        solo.play(action)
    assert games.events(0) == solo.events
    assert returns.tolist() == [-solo.view(0).turns, solo.view(0).turns]


def test_the_seeker_begins_with_one_observation_whatever_the_seed_and_the_fleet():
    games = Games("4x4", 50, hide_and_seek=True)
    while (games.players == 1).any():
        games.step(games.views().seeded_placings)
    assert len(np.unique(games.occupied(1), axis=0)) > 25
    assert len(np.unique(games.observations, axis=0)) == 1


def test_the_hider_of_play_out_may_give_a_whole_fleet():
    class Hider:
        def place_fleet(self, rules, seed):
            return FLEET

        def act(self, view):
            raise AssertionError("It has no move to make.")

    games = Games("3x4", 4, hide_and_seek=True)
    assert games.play_out("hard", Hider()).tolist() == [0] * 4
    assert {view.fleet for view in games.views(1)} == {FLEET}


def test_copies_stay_games_of_hide_and_seek():
    games = Games("3x4", 2, hide_and_seek=True)
    for other in (games.copy(), pickle.loads(pickle.dumps(games))):
        other.reset()
        assert other.hide_and_seek
        assert other.players.tolist() == [1, 1]


def test_a_volley_is_refused():
    with pytest.raises(ValueError, match="Hide-and-seek has no volley"):
        Games(Rules.of("3x4", volley=2), hide_and_seek=True)


def test_a_batch_needs_a_seed():
    with pytest.raises(ValueError, match="A seed must be a whole number"):
        Games("3x4", 8, seed=None)
