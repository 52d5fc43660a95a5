"""Two games with the same history, as a player saw it, look the same to that player."""

import numpy as np
import pytest

from salvo_gym import Game, Games, Reposition, Rules, SalvoAI, encode_action
from salvo_gym.engine.raw import logs_of, states_of
from salvo_gym.envs.display import Display
from tests.variants import HOUSE_RULES, wander

OURS = [(0, 0, "H"), (2, 2, "V"), (5, 3, "H")]
# The enemy's short ships swap places, and the long one dodges from and to different places.
THEIRS = [(7, 0, "H"), (1, 1, "H"), (3, 4, "V")], [(7, 4, "H"), (3, 4, "V"), (1, 1, "H")]
DODGES = Reposition(0, (7, 1, "H")), Reposition(0, (7, 5, "H"))


def all_that_shows(game, seat):
    view = game.view(seat)
    return (
        states_of(view.as_batch()).tobytes(),  # Every field of a view is read from these bytes.
        view.information_state,
        view.observation.tobytes(),
        view.action_mask.tobytes(),
        [SalvoAI(level).act(view) for level in ("easy", "medium", "hard")],
        SalvoAI().heat_map(view).tobytes(),
        Display("ansi", reveal=False).render(game, seat) if len(view.events) % 25 == 0 else None,
    )


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sunk_report": "flag"},
        *HOUSE_RULES[:5],
        {
            "sunk_report": "flag",
            "placement": True,
            "touching": False,
            "extra_shot": True,
            "volley": 2,
        },
    ],
    ids=str,
)
def test_hidden_ships_change_nothing_that_a_player_sees(seat, options):
    rules = Rules(rows=8, cols=8, fleet=(3, 2, 2), **options)
    fleets = [(OURS, theirs)[:: -1 if seat else 1] for theirs in THEIRS]
    hidden_dodges = hidden_sinkings = 0
    for seed in range(6):
        game, twin = (Game(rules, seed, fleets=pair) for pair in fleets)
        rng = np.random.default_rng(seed)
        while game.player is not None and game.view(seat).events == twin.view(seat).events:
            assert all_that_shows(game, seat) == all_that_shows(twin, seat)
            view = game.view(game.player)
            may_dodge = view.reposition_left and not view.has_shot
            if game.player != seat and view.turns >= 2 * seed and may_dodge:
                game.play(DODGES[0]), twin.play(DODGES[1])
                continue
            # Attacks keep to the top five rows, where they can't tell the two games apart.
            allowed = view.action_mask.reshape(-1, 8, 8).copy()
            allowed[:, 5:] = allowed[2:] = False
            if not allowed[0].any():
                break
            action = wander(rules, allowed.ravel(), rng, illegal=0)
            game.play(action), twin.play(action)
        hidden_dodges += game.view(seat).enemy_waters.has_moved
        hidden_sinkings += game.view(seat).enemy_waters.ships_left == 1
    assert hidden_dodges >= 3
    assert hidden_sinkings >= 3 or rules.sunk_report == "cells"


@pytest.mark.parametrize("first", [0, 1])
def test_the_enemys_placing_shows_nothing_not_even_how_far_it_is(first):
    rules, seen = Rules(rows=8, cols=8, fleet=(3, 2, 2), placement=True), set()
    for theirs in THEIRS:
        game = Game(rules, seed=1, fleets=(OURS if first == 0 else None, None), first=first)
        for ship, placement in enumerate(theirs):
            seen.add(repr(all_that_shows(game, 0)))
            game.play(Reposition(ship, placement))
    assert len(seen) == 1


def test_a_batch_shows_each_mover_only_its_own_view():
    games = Games(Rules(rows=8, cols=8, fleet=(3, 2, 2)), 2, seed=[5, 5])
    for index, theirs in enumerate(THEIRS):
        games.arrange(index, (OURS, theirs), first=1)
    games.step([encode_action(games.rules, dodge) for dodge in DODGES])
    games.step([63, 63])
    views = games.views()
    assert views.players.tolist() == [0, 0]
    for shown in (games.observations, games.action_masks, states_of(views), logs_of(views)):
        assert shown[0].tobytes() == shown[1].tobytes()
