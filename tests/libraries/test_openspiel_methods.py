"""The benchmark of OpenSpiel's own learners."""

import pytest

from salvo_gym import Rules

pytestmark = pytest.mark.slow
pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python.pytorch.nfsp import MODE  # noqa: E402
from open_spiel.python.rl_environment import Environment, ObservationType  # noqa: E402

from benchmarks import openspiel_methods  # noqa: E402
from salvo_gym.envs.openspiel import load_game  # noqa: E402

RULES = Rules.of("classic", rows=2, cols=2, fleet=(2,))


@pytest.mark.parametrize("method", openspiel_methods.METHODS.values())
def test_the_measured_agent_is_the_learners_policy(method):
    game = load_game("3x4", hide_and_seek=True)
    env = Environment(game, observation_type=ObservationType.OBSERVATION)
    sizes = game.observation_tensor_size(), game.num_distinct_actions()
    learners, networks = zip(*(method(player, *sizes) for player in (0, 1)), strict=True)
    agent, step = openspiel_methods.both_seats(*networks, game.rules), env.reset()
    while not step.last():
        player = step.current_player()
        learners[player]._mode = MODE.AVERAGE_POLICY
        action, chances = learners[player].step(step, is_evaluation=True)
        views = env.get_state.view(player).as_batch()
        assert agent.action_probabilities(views)[0] == pytest.approx(chances, abs=1e-6)
        step = env.step([action])


def test_a_curve_starts_before_training_and_follows_it():
    rows = openspiel_methods.curve(openspiel_methods.policy_gradient, RULES, minutes=0.01, seed=0)
    games, seconds, gaps, *_ = zip(*rows, strict=True)
    assert games[0] == seconds[0] == 0 < games[-1]
    assert gaps[0] != gaps[-1]
