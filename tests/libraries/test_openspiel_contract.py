"""What OpenSpiel documents of a game and its states, for the duel and for hide-and-seek."""

import copy
import pickle
from collections import Counter

import numpy as np
import pytest

from salvo_gym import Rules

pytestmark = pytest.mark.slow
pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import observation  # noqa: E402
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts  # noqa: E402

from salvo_gym.envs.openspiel import information_state_string, load_game  # noqa: E402

DEAD_ENDS = Rules.of("classic", rows=2, cols=3, fleet=(2, 3))  # An upright first ship is one.
SMALL = Rules(rows=2, cols=4, fleet=(2, 1))
GAMES = {
    "duel": load_game(SMALL),
    "flags": load_game(Rules.of(SMALL, sunk_report="flag", volley=True, sonar=1), first=1),
    "dead-ends": load_game(DEAD_ENDS),
    "hide-and-seek": load_game(SMALL, hide_and_seek=True),
    "hiding-in-dead-ends": load_game(DEAD_ENDS, hide_and_seek=True),
    "one-ship": load_game(Rules.of(DEAD_ENDS, fleet=(2,)), hide_and_seek=True),
}


@pytest.fixture(params=GAMES)
def game(request):
    return GAMES[request.param]


def random_states(game, games):
    rng = np.random.default_rng(0)
    for _ in range(games):
        state = game.new_initial_state()
        yield state
        while not state.is_terminal():
            state = state.child(rng.choice(state.legal_actions()))
            yield state


def is_one_to_one(pairs):
    return len(pairs) == len({left for left, _ in pairs}) == len({right for _, right in pairs})


def test_openspiels_checks_and_playthrough(game):
    pyspiel.random_sim_test(game, num_sims=5, serialize=True, verbose=False)
    text = generate_playthrough.playthrough(str(game), None, seed=0)
    assert "InformationStateTensor(1)" in text
    assert "IsTerminal() = True" in text


def test_tensors_are_equal_exactly_when_strings_are(game):
    recalled, observed, told = set(), set(), set()
    for state in random_states(game, 100):
        told.add((str(state), state.history_str()))
        for player in (0, 1):
            tensor = np.array(state.information_state_tensor(player))
            recalled.add((state.information_state_string(player), tensor.tobytes()))
            observed.add((state.observation_string(player), str(state.observation_tensor(player))))
            assert 0 <= tensor.min() <= tensor.max() <= 1
    assert is_one_to_one(recalled)
    assert is_one_to_one(observed)
    assert is_one_to_one(told)


def test_a_change_of_any_one_move_changes_the_tensor_if_it_changes_the_string(game):
    # Long random games differ in many ways at once, which would hide a plane that is missing.
    pairs = set()
    for end in filter(pyspiel.State.is_terminal, random_states(game, 3)):
        history, before = end.history(), game.new_initial_state()
        for index, action in enumerate(history):
            for other in before.legal_actions():
                state = before.child(other)
                for later in history[index + 1 :]:
                    later = action if later == other else later  # The two swap places.
                    if later in state.legal_actions():
                        state.apply_action(later)
                for seat in (0, 1):
                    tensor = tuple(state.information_state_tensor(seat))
                    pairs.add((state.information_state_string(seat), tensor))
            before.apply_action(action)
    assert is_one_to_one(pairs)


def test_an_information_state_tells_all_the_players_own_moves(game):
    moves = {}
    for state in random_states(game, 60):
        for player in (0, 1):
            own = [move.action for move in state.full_history() if move.player == player]
            assert moves.setdefault(state.information_state_string(player), own) == own


def test_a_views_key_is_the_states_except_after_a_dead_end():
    start = GAMES["hiding-in-dead-ends"].new_initial_state()
    for action in start.legal_actions():
        state, is_dead_end = start.child(action), "'V'" in start.action_to_string(action)
        key, rest = state.information_state_string(1), information_state_string(state.view(1))
        assert key.removeprefix(rest).startswith(" dead_end=") if is_dead_end else key == rest


def test_a_resampled_state_looks_the_same(game):
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    for state in random_states(game, 6):
        for player in (0, 1):
            other = state.resample_from_infostate(player, sampler)
            assert other.information_state_string(player) == state.information_state_string(player)
            assert other.current_player() == state.current_player()
            assert other.legal_actions(player) == state.legal_actions(player)


@pytest.mark.parametrize(("hide_and_seek", "shots", "fleets"), [(True, 0, 7), (False, 2, 5)])
def test_resampling_is_uniform_and_goes_by_the_sampler_alone(hide_and_seek, shots, fleets):
    def drawn(enemy_choice):
        state = load_game(Rules.of(DEAD_ENDS, fleet=(2,)), 0, hide_and_seek=hide_and_seek)
        state = state.new_initial_state()
        for choice in [0] * (not hide_and_seek) + [enemy_choice] + [0] * shots:
            state.apply_action(state.legal_actions()[choice])  # A shot at A1 misses.
        sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
        return [state.resample_from_infostate(0, sampler).view(1).fleet for _ in range(200)]

    counts = Counter(drawn(-1))
    assert len(counts) == fleets
    assert max(counts.values()) < 2 * 200 / fleets
    assert drawn(-1) == drawn(1)


@pytest.mark.parametrize("name", ["duel", "hide-and-seek"])
def test_ismcts_plays_a_game(name):
    game, rng = GAMES[name], np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2, 10, random_state=rng)
    state = game.new_initial_state()
    while not state.is_terminal():
        state.apply_action(bot.step(state) if state.is_player_node() else 0)
    assert game.min_utility() <= min(state.returns()) < 0


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_carry_on_alone(game, duplicate):
    assert str(duplicate(game)) == str(pyspiel.load_game(str(game))) == str(game)
    assert duplicate(game).rules == game.rules
    for state in random_states(duplicate(game), 1):
        twin, history = duplicate(state), state.history()
        assert (str(twin), twin.history(), twin.get_game()) == (str(state), history, game)
        for action in twin.legal_actions()[:1]:
            twin.apply_action(action)
            assert str(twin) == str(state.child(action)) != str(state)


@pytest.mark.parametrize("fleet", ["2", "2;", "3,2", "(3, 2)"])
def test_a_fleet_survives_the_games_string_however_it_was_written(fleet):
    game = pyspiel.load_game("python_salvo", {"fleet": fleet})
    assert pyspiel.load_game(str(game)).rules == game.rules


def test_an_illegal_action_raises_and_changes_nothing(game):
    for state in random_states(game, 1):
        before = str(state), state.history()
        illegal = max(set(range(game.num_distinct_actions())) - set(state.legal_actions()))
        for action in (illegal, game.num_distinct_actions()):
            with pytest.raises(RuntimeError if state.is_terminal() else ValueError):
                state.apply_action(action)
        assert (str(state), state.history()) == before


def test_an_observation_is_readable_and_the_same_from_every_observer():
    game = GAMES["one-ship"]
    state = game.new_initial_state()
    state.apply_action(state.string_to_action("Reposition(ship=0, to=(1, 1, 'H'))"))
    for cell in ((0, 0), (1, 1)):
        state.apply_action(state.string_to_action(f"Fire(cell={cell})"))
    lines = ["enemy_afloat_0", "own_ship_0: B2 B3", "own_miss: A1", "own_hit: B2"]
    assert state.observation_string(1).splitlines() == lines

    native = observation._Observation(game, game.make_observer({}))
    native.set_from(state, 0)
    assert native.tensor.tolist() == state.observation_tensor() == state.observation_tensor(0)
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    assert observation.make_observation(game, public) is None
