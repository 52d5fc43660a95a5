"""The network runs outside the project, with any batch size."""

from functools import cache

import pytest
import torch

from salvo_gym import Games, make_agent
from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.placement_network import PlacementNetwork

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = ["ppo-hard", "ppo-league"]


@cache
def played(name, cover_rounds=None):
    """Positions from whole games of a network against itself, and its likeliest moves in them."""
    network = make_agent(name).network
    if cover_rounds:
        weights = network.state_dict()
        shape = network.shape.model_copy(update={"cover_rounds": cover_rounds})
        network = PlacementNetwork(network.rules, shape)
        network.load_state_dict(weights)
    agent = PPOAgent(network, greedy=True)
    games = Games("mini", 3)
    rows = []
    while len(playing := (games.players >= 0).nonzero()[0]):
        views = games.views(indices=playing)
        actions = agent.act_batch(views)
        rows.append((views.observations, views.action_masks, actions))
        games.step(actions, playing)
    seen, legal, actions = (
        torch.cat([*map(torch.tensor, each)]) for each in zip(*rows, strict=True)
    )
    assert (actions[:2] < games.rules.actions.attacks).all()
    assert (actions >= games.rules.actions.attacks).any()
    return agent.as_module(games.rules), seen, legal, actions


@pytest.mark.parametrize("name", NAMES)
def test_a_trace_of_two_attacks_plays_whole_games(name):
    module, seen, legal, actions = played(name)
    traced = torch.jit.trace(module, (seen[:2], legal[:2]))
    assert traced(seen, legal).tolist() == actions.tolist()


@pytest.mark.parametrize("name", NAMES)
def test_it_takes_an_environments_int8_mask(name):
    module, seen, legal, actions = played(name)
    assert module(seen, legal.to(torch.int8)).tolist() == actions.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cover_rounds", "dynamo"),
    [
        ("ppo-hard", None, False),
        ("ppo-league", None, False),
        # This exporter takes minutes to unroll all the rounds, which are alike.
        ("ppo-league", 2, True),
    ],
)
def test_its_onnx_export_plays_whole_games_in_onnxruntime(name, cover_rounds, dynamo, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    module, seen, legal, actions = played(name, cover_rounds)
    free = {0: "batch"}
    names = ["observations", "masks"]
    axes = (
        {"dynamic_shapes": (free, free)} if dynamo else {"dynamic_axes": dict.fromkeys(names, free)}
    )
    path = tmp_path / "agent.onnx"
    torch.onnx.export(module, (seen[:2], legal[:2]), path, dynamo=dynamo, input_names=names, **axes)
    session = onnxruntime.InferenceSession(path)
    for rows in (slice(1), slice(None)):
        inputs = {"observations": seen[rows].numpy(), "masks": legal[rows].numpy()}
        assert session.run(None, inputs)[0].tolist() == actions[rows].tolist()
