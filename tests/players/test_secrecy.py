"""Two games with the same history, as a player saw it, look the same to that player."""

import numpy as np
import pytest

from salvo_gym import Game, Reposition, Rules, SalvoAI
from salvo_gym.engine.raw import states_of
from salvo_gym.envs.display import Display
from tests.variants import wander

OURS = [(0, 0, "H"), (2, 2, "V"), (5, 3, "H")]
# The enemy's short ships swap places, and the long one dodges from and to different places.
THEIRS = [(7, 0, "H"), (1, 1, "H"), (3, 4, "V")], [(7, 4, "H"), (3, 4, "V"), (1, 1, "H")]
DODGES = Reposition(0, (7, 1, "H")), Reposition(0, (7, 5, "H"))


def all_that_shows(game, seat):
    view = game.view(seat)
    return (
        states_of(view.as_batch()).tobytes(),  # Every field of a view is read from these bytes.
        view.observation.tobytes(),
        view.action_mask.tobytes(),
        [SalvoAI(level).act(view) for level in ("easy", "medium", "hard")],
        SalvoAI().heat_map(view).tobytes(),
        Display("ansi", reveal=False).render(game, seat) if len(view.events) % 25 == 0 else None,
    )


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("sunk_report", ["cells", "flag"])
def test_hidden_ships_change_nothing_that_a_player_sees(seat, sunk_report):
    rules = Rules(rows=8, cols=8, fleet=(3, 2, 2), sunk_report=sunk_report)
    fleets = [(OURS, theirs)[:: -1 if seat else 1] for theirs in THEIRS]
    hidden_dodges = hidden_sinkings = 0
    for seed in range(6):
        game, twin = (Game(rules, seed, fleets=pair) for pair in fleets)
        rng = np.random.default_rng(seed)
        while game.player is not None and game.view(seat).events == twin.view(seat).events:
            assert all_that_shows(game, seat) == all_that_shows(twin, seat)
            view = game.view(game.player)
            if game.player != seat and view.turns == 2 * seed and view.reposition_left:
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
    assert hidden_sinkings >= 3 or sunk_report == "cells"
