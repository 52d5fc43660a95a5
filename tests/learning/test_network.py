import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from salvo_gym import Game, Rules, SalvoAI
from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import NetworkShape, SalvoNetwork
from salvo_gym.arena import evaluate


def random_network(rules, **shape):
    torch.manual_seed(0)
    network = SalvoNetwork(rules, NetworkShape(width=8, depth=2, hideout_depth=2, **shape))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
        if rules.reposition:
            network.timing[-1].bias += 6  # So that it often repositions.
    return network


def moves_in_midgame(copies):
    game = Game("mini", seed=3, first=0)
    for _ in range(4):
        game.play(SalvoAI().act(game.view(game.player)))
    view = game.view(game.player)
    observations = torch.tensor(view.observation).expand(copies, -1, -1, -1)
    masks = torch.tensor(view.action_mask).expand(copies, -1)
    return MoveDistribution(random_network(game.rules), observations, masks), view.action_mask


@torch.no_grad()
def test_the_two_steps_make_one_distribution_over_the_legal_actions():
    moves, mask = moves_in_midgame(1)
    chances = moves.flat_log_probs()[0].exp().numpy()
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert np.array_equal(chances > 0, mask)


@torch.no_grad()
def test_samples_follow_the_log_probabilities_that_ppo_is_given():
    moves, mask = moves_in_midgame(4000)
    actions, log_probs = moves.choose(torch.rand(4000, 2))
    flat = moves_in_midgame(1)[0].flat_log_probs()[0]
    assert torch.allclose(log_probs, flat[actions], atol=1e-4)
    assert torch.allclose(moves.evaluate(actions)[0], log_probs, atol=1e-4)
    expected = flat.double().exp().numpy().reshape(-1, 36).sum(axis=1)
    seen = np.bincount(actions // 36, minlength=len(expected))
    assert mask[actions].all()
    assert chisquare(seen, 4000 * expected / expected.sum()).pvalue > 0.001


@pytest.mark.parametrize("draw", [0.0, 1 - 2**-24])
@torch.no_grad()
def test_the_most_extreme_draws_are_legal(draw):
    moves, mask = moves_in_midgame(1)
    assert mask[moves.choose(torch.full((1, 2), draw))[0].item()]


@pytest.mark.parametrize("greedy", [True, False])
@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, {"body": "mlp"}),
        ({}, {"encoding": "compact"}),
        ({"sonar": 2, "volley": True, "cols": 4}, {}),
        ({"sonar": False, "sunk_report": "flag"}, {}),
        ({"reposition": False}, {}),
    ],
)
def test_any_network_plays_any_rules_legally(options, shape, greedy):
    rules = Rules.of("mini", **options)
    agent = PPOAgent(random_network(rules, **shape), greedy=greedy)
    result = evaluate(agent, "medium", rules=rules, games=20)
    assert result.illegal_actions == 0
    assert result.to_json()["forfeits"] == 0


def test_a_sampling_agent_moves_the_same_alone_and_in_a_batch():
    import gymnasium as gym

    envs = gym.make_vec("SalvoMini-v0", 16)
    envs.reset(seed=0)
    agent = PPOAgent(random_network(envs.rules), greedy=False)
    actions = agent.act_batch(envs.views())
    assert actions.tolist() == [agent.act(view) for view in envs.views()]
    assert len(set(actions.tolist())) > 4
