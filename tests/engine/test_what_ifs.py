"""Games that are built from one player's view: determinizations and hunts."""

import numpy as np
import pytest

from salvo_gym import Fire, Game, Reposition, Rules, make_agent
from salvo_gym.engine.determinization import games_from
from salvo_gym.engine.fleets import encode_fleet
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.players.empty_searches import simulate_empty_search
from salvo_gym.players.runner import Runner
from tests.variants import house_rules, wander

ROW = Rules(rows=4, cols=4, fleet=(2,), sonar=False)


class Sweeper:
    def act(self, view):
        return int(view.action_mask.argmax())


def test_the_true_guess_gives_back_the_view_at_every_stage():
    for seed, rules in enumerate(house_rules("strip")):
        game, rng = Game(rules, seed), np.random.default_rng(seed)
        while game.player is not None:
            for player in (0, 1) if not game.events or rng.random() < 0.2 else ():
                view, enemy = game.view(player), game.view(1 - player)
                fleet = Game(Rules.of(rules, placement=False)).fleets[0]
                truth = [encode_fleet(rules, fleet if enemy.placing else enemy.opening_fleet)]
                players, actions = game.as_batch().history()
                dodges = actions[(players != player) & (actions >= rules.actions.attacks)]
                (seen,) = games_from(view, truth, dodges, seed).views(player)
                assert seen.information_state == view.information_state
                assert np.array_equal(seen.observation, view.observation)
            game.play(wander(rules, game.view(game.player).action_mask, rng))


def test_a_guess_that_does_not_fit_is_refused():
    game = Game(ROW, fleets=(None, [(0, 0, "H")]), first=0)
    game.play(Fire((0, 0)))
    with pytest.raises(ValueError, match="doesn't fit"):
        games_from(game.view(0), [encode_fleet(ROW, [(3, 0, "H")])], None, 0)


def hider_after_two_shots():
    game = Game(ROW, fleets=([(0, 1, "V")], [(3, 2, "H")]), first=1)
    for cell in (0, 0, 1):
        game.play(cell)
    return game.view(0).as_batch()


def test_in_a_hunt_the_seeker_takes_every_turn():
    hideouts = [Reposition(0, (1, 0, "H")), Reposition(0, (2, 3, "V"))]
    actions = np.array([ROW.actions.place(0, *encode_fleet(ROW, [m.to])) for m in hideouts])
    hunts = hunts_after(hider_after_two_shots().select([0, 0]), actions, [1, 2])
    Runner(ROW, (make_agent("hard"), Sweeper())).play(hunts)
    assert hunts.turns[:, 1].tolist() == [4, 14]
    assert hunts.winners.tolist() == [1, 1]


def test_a_simulate_empty_search_tells_when_each_cell_was_first_looked_at():
    search = simulate_empty_search(hider_after_two_shots(), [0], Sweeper(), seed=0)
    # With one cell left there is no room to hide, so the search ends on turn 13.
    assert search.first_attacks.tolist() == [[0, 0, *range(1, 14), 13]]
    assert search.last_sinkings.tolist() == [0]


def test_a_search_for_a_ship_being_placed_meets_those_placed_before_it():
    rules = Rules.of("classic", rows=4, cols=4, fleet=(3, 2), placement=True)
    game = Game(rules, first=0)
    game.play(Reposition(0, (1, 0, "H")))
    seen = []

    class Seeker(Sweeper):
        def act(self, view):
            seen.append(view.enemy_waters.named_sunk)
            return super().act(view)

    search = simulate_empty_search(game.view(0).as_batch(), None, Seeker(), seed=0)
    assert search.last_sinkings.tolist() == [7]
    assert seen[-1] == (0,)
