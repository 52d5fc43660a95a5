"""Salvo in OpenSpiel, beside OpenSpiel's own Battleship."""

import numpy as np
import pytest

from salvo_gym import Fire, Rules, decode_action

pytestmark = pytest.mark.slow
pyspiel = pytest.importorskip("pyspiel")

from salvo_gym.envs.openspiel import load_game, tabular_policy  # noqa: E402
from tests.libraries.solver import game_value  # noqa: E402


def tiny(rows, cols):
    return Rules.of("classic", rows=rows, cols=cols, fleet=(2,))


def ours_and_theirs(rows, cols):
    ours = {"rows": rows, "cols": cols, "fleet": "2", "sonar": False, "reposition": False}
    theirs = {"board_height": rows, "board_width": cols, "ship_sizes": "[2]", "ship_values": "[1]"}
    theirs |= {"num_shots": rows * cols, "allow_repeated_shots": False}
    return (
        pyspiel.load_game("python_salvo", ours | {"first": 0}),
        pyspiel.load_game("battleship", theirs),
    )


@pytest.mark.parametrize(
    "rules",
    [
        Rules.of("mini"),
        Rules.of("mini", sonar=1, volley=2, sunk_report="flag"),
        Rules.of("sea-battle", rows=4, cols=5, fleet=(3, 2, 1), reposition=True, volley=True),
    ],
)
def test_openspiels_own_checks(rules):
    game = load_game(rules)
    assert game.rules == Rules.of(rules, placement=True)
    assert pyspiel.load_game(str(game)).rules == game.rules
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)


@pytest.mark.parametrize("size", [(2, 2), (2, 3)])
def test_the_value_is_that_of_openspiels_battleship(size):
    ours, theirs = map(game_value, ours_and_theirs(*size))
    assert ours > 0.1  # The first shot is an advantage.
    assert ours == pytest.approx(theirs, abs=0.005)


def test_the_two_games_have_the_same_moves_and_information_sets():
    def as_theirs(action):
        move = decode_action(ours.rules, action)
        if isinstance(move, Fire):
            return f"shoot at {move.cell}"
        way = "horizontally" if move.to[2] == "H" else "vertically"
        return f"place ship {way} with top-left corner in {move.to[:2]}"

    ours, theirs = ours_and_theirs(2, 3)
    rng, pairs = np.random.default_rng(0), set()
    for _ in range(1000):
        state, twin = ours.new_initial_state(), theirs.new_initial_state()
        while not twin.is_terminal():
            assert state.current_player() == twin.current_player()
            pairs.add((state.information_state_string(), twin.information_state_string()))
            moves = {as_theirs(action): action for action in state.legal_actions()}
            twins = {twin.action_to_string(a).split(": ")[1]: a for a in twin.legal_actions()}
            assert moves.keys() == twins.keys()
            chosen = rng.choice(sorted(moves))
            state.apply_action(moves[chosen])
            twin.apply_action(twins[chosen])
        assert state.returns() == twin.returns()
    assert len(pairs) == len({ours for ours, _ in pairs}) == len({theirs for _, theirs in pairs})


class FirstLegal:
    def action_probabilities(self, views):
        return np.eye(views.rules.action_count)[views.action_masks.argmax(axis=1)]


def test_a_predictable_agent_is_wholly_exploitable():
    # It takes A1 and A2, and fires there first. Sinking its ship takes two shots, and it can't
    # sink the one on B1 and B2 in under four.
    game = load_game(tiny(2, 2))
    assert pyspiel.exploitability(game, tabular_policy(game, FirstLegal())) == pytest.approx(1)


class Uniform:
    def action_probabilities(self, views):
        return views.action_masks / views.action_masks.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("agent", "size", "worst", "floor"),
    [
        # It hides where two shots find it, and needs all six for a ship on B3.
        (FirstLegal(), (2, 3), 6, 2),
        # The later of two cells in a random order of four, and the best search of four fleets.
        (Uniform(), (2, 2), 10 / 3, 3),
    ],
)
def test_nash_conv_of_hide_and_seek_is_in_turns(agent, size, worst, floor):
    game = load_game(tiny(*size), hide_and_seek=True)
    assert pyspiel.nash_conv(game, tabular_policy(game, agent)) == pytest.approx(worst - floor)


def test_misuse_is_explained():
    class Unmasked:
        def action_probabilities(self, views):
            return np.full(views.action_masks.shape, 1 / views.rules.action_count)

    game = load_game(tiny(2, 2), first=0)
    with pytest.raises(ValueError, match="sum to 1"):
        tabular_policy(game, Unmasked())
    with pytest.raises(ValueError, match="not an agent with action_probabilities"):
        tabular_policy(game, object())
    with pytest.raises(ValueError, match="too many for a table"):
        tabular_policy(load_game(tiny(2, 3)), FirstLegal())
    with pytest.raises(ValueError, match="A ship's length"):
        pyspiel.load_game("python_salvo", {"fleet": "3;two"})
    with pytest.raises(ValueError, match="needs sonar=True"):
        pyspiel.load_game("python_salvo", {"sonar": False, "pings": 2})
    with pytest.raises(ValueError, match="Hide-and-seek has no first=1"):
        load_game("3x4", first=1, hide_and_seek=True)
    with pytest.raises(ValueError, match="Hide-and-seek has no volley"):
        pyspiel.load_game("python_salvo", {"hide_and_seek": True, "volley": True})
