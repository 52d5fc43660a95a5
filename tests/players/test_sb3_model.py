"""A user's own Stable-Baselines3 model as an agent."""

import zipfile
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO

from salvo_gym import make_agent
from salvo_gym.agents.sb3_model import SB3Agent
from salvo_gym.arena import evaluate
from salvo_gym.envs import MaskInObservation
from tests.variants import masked_steps


def new_model(algorithm, policy="MlpPolicy", env=None):
    return algorithm(policy, env or gym.make("SalvoMini-v0"), seed=0, device="cpu")


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, partial(DQN, buffer_size=1)])
def test_a_saved_model_plays_as_the_model_predicts(algorithm, tmp_path):
    model, path = new_model(algorithm), tmp_path / "modèle.zip"
    model.save(path)
    agent = make_agent(path, "mini", allow_pickle=True)
    env = gym.make("SalvoMini-v0")
    for observation, *_, info in masked_steps(env, 0):
        masks = {"action_masks": info["action_mask"]} if algorithm is MaskablePPO else {}
        expected, _ = model.predict(observation, deterministic=True, **masks)
        assert agent.act(env.unwrapped.view()) == expected


def test_a_live_masked_model_plays_legally_in_either_seat():
    agent = SB3Agent(new_model(MaskablePPO))
    result = evaluate(agent, agent, rules="mini", games=10)
    assert (result.illegal_actions, result.to_json()["opponent_illegal_actions"]) == (0, 0)


def test_a_model_that_trained_under_wrappers_needs_its_observations_made():
    model = new_model(MaskablePPO, "MultiInputPolicy", MaskInObservation(gym.make("SalvoMini-v0")))
    with pytest.raises(ValueError, match="pass `observe`"):
        make_agent(SB3Agent(model), "mini")

    def observe(views):
        masks = views.action_masks.astype(np.int8)
        return {"observation": views.observations, "action_mask": masks}

    result = evaluate(SB3Agent(model, observe), solo=True, rules="mini", games=4)
    assert (result.wins, result.illegal_actions) == (4, 0)


def test_a_zip_is_not_opened_without_consent(tmp_path):
    path = tmp_path / "model.zip"
    new_model(PPO).save(path)
    with pytest.raises(ValueError, match="allow_pickle=True"):
        gym.make("SalvoMini-v0", opponent=path)


def test_damaged_and_unfit_models_are_refused(tmp_path):
    whole, cut, other = (tmp_path / f"{name}.zip" for name in ("whole", "cut", "other"))
    new_model(PPO).save(whole)
    cut.write_bytes(whole.read_bytes()[:1000])
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("notes.txt", "Not a model.")
    for path, message in (
        (whole, "these rules have 1200"),
        (cut, "Can't load"),
        (other, "no model"),
    ):
        with pytest.raises(ValueError, match=message):
            make_agent(path, "salvo", allow_pickle=True)
    with pytest.raises(ValueError, match="recurrent"):
        SB3Agent(new_model(RecurrentPPO, "MlpLstmPolicy"))
    with pytest.raises(ValueError, match="Expected a Stable-Baselines3 model"):
        SB3Agent("model.zip")
