"""The network runs outside the project, with any batch size."""

import pytest
import torch

from salvo_gym import Games, make_agent
from salvo_gym.agents.neural.agent import PPOAgent

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module", params=["ppo-hard", "ppo-league"])
def played(request):
    """Positions from whole games of a network against itself, and its likeliest moves in them."""
    agent = PPOAgent(make_agent(request.param).network, greedy=True)
    games, rows = Games("mini", 3), []
    while len(playing := (games.players >= 0).nonzero()[0]):
        views = games.views(indices=playing)
        rows.append((views.observations, views.action_masks, agent.act_batch(views)))
        games.step(rows[-1][2], playing)
    seen, legal, actions = (
        torch.cat([*map(torch.tensor, each)]) for each in zip(*rows, strict=True)
    )
    assert (actions[:2] < games.rules.actions.attacks).all()
    assert (actions >= games.rules.actions.attacks).any()
    return agent.as_module(games.rules), seen, legal, actions


def test_a_trace_of_two_attacks_plays_whole_games(played):
    module, seen, legal, actions = played
    traced = torch.jit.trace(module, (seen[:2], legal[:2]))
    assert traced(seen, legal).tolist() == actions.tolist()


def test_it_takes_an_environments_int8_mask(played):
    module, seen, legal, actions = played
    assert module(seen, legal.to(torch.int8)).tolist() == actions.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("dynamo", [True, False])
def test_its_onnx_export_plays_whole_games_in_onnxruntime(played, tmp_path, dynamo):
    onnxruntime = pytest.importorskip("onnxruntime")
    module, seen, legal, actions = played
    free, names = {0: "batch"}, ["observations", "masks"]
    axes = (
        {"dynamic_shapes": (free, free)} if dynamo else {"dynamic_axes": dict.fromkeys(names, free)}
    )
    path, example = tmp_path / "agent.onnx", (seen[:2], legal[:2])
    torch.onnx.export(module, example, path, dynamo=dynamo, input_names=names, **axes)
    session = onnxruntime.InferenceSession(path)
    for rows in (slice(1), slice(None)):
        inputs = {"observations": seen[rows].numpy(), "masks": legal[rows].numpy()}
        assert session.run(None, inputs)[0].tolist() == actions[rows].tolist()
