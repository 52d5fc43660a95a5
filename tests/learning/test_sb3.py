import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from salvo_gym import Game, make_agent
from salvo_gym.training import SalvoPolicy, SalvoVecEnv

SMALL = {"network": {"width": 8, "depth": 2, "hideout_depth": 2}}


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize(("env_id", "is_masked"), [("SalvoMini-v0", True), ("SalvoSolo-v0", False)])
def test_the_adapter_behaves_as_sb3s_own_vectorisation(env_id, is_masked):
    ours = SalvoVecEnv(env_id, 3, rules="mini")
    theirs = DummyVecEnv([lambda: Monitor(gym.make(env_id, rules="mini"))] * 3)
    ours.seed(4), theirs.seed(4)
    kept = [(ours.reset(), theirs.reset())]
    rng, endings = np.random.default_rng(0), 0
    for _ in range(80):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = (rng.random(masks.shape) * masks).argmax(axis=1) * is_masked
        (*own, own_infos), (*other, other_infos) = ours.step(actions), theirs.step(actions)
        kept += zip(own, other, strict=True)
        for one, two in zip(own_infos, other_infos, strict=True):
            assert one["illegal_action"] == two["illegal_action"]
            if "episode" in two:
                endings += 1
                assert one["TimeLimit.truncated"] == two["TimeLimit.truncated"] != is_masked
                assert [one["episode"][key] for key in "rl"] == [
                    two["episode"][key] for key in "rl"
                ]
                kept.append((one["terminal_observation"], two["terminal_observation"]))
    # Compared only now, so that an array that was reused would show.
    assert all(np.array_equal(*pair) for pair in kept)
    assert endings >= 6


@pytest.mark.filterwarnings("error:An illegal action")
def test_the_policy_trains_saves_and_loads_in_stock_maskable_ppo(tmp_path):
    env = SalvoVecEnv("SalvoMini-v0", 8)
    model = MaskablePPO(SalvoPolicy, env, n_steps=16, n_epochs=1, seed=0, policy_kwargs=SMALL)
    model.learn(256).save(tmp_path / "model")
    loaded = MaskablePPO.load(tmp_path / "model")
    observations, masks = env.reset(), get_action_masks(env)
    actions = [
        m.predict(observations, action_masks=masks, deterministic=True)[0] for m in (model, loaded)
    ]
    assert np.array_equal(*actions)
    assert model.policy.network.attack.head.weight.any()
    assert set(evaluate_policy(loaded, env, 8, return_episode_rewards=True)[0]) <= {-1, 1}


def test_the_policy_asks_for_rules_that_it_cannot_recognise():
    env = SalvoVecEnv("SalvoMini-v0", 2, rows=7)
    with pytest.raises(ValueError, match="policy_kwargs"):
        MaskablePPO(SalvoPolicy, env)
    model = MaskablePPO(SalvoPolicy, env, policy_kwargs={"rules": env.envs.rules, **SMALL})
    assert model.policy.network.rules.rows == 7


def test_an_unknown_id_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'Salvo-v0'"):
        SalvoVecEnv("salvo-v1")


def test_an_exported_policy_plays_as_the_model_does(tmp_path):
    model = MaskablePPO(SalvoPolicy, SalvoVecEnv("SalvoMini-v0", 2), n_steps=8, batch_size=16)
    model.learn(16).policy.export(tmp_path)
    view = Game("mini", first=0).view(0)
    action, _ = model.predict(view.observation, action_masks=view.action_mask, deterministic=True)
    assert make_agent(tmp_path, "mini").act(view) == action
    with pytest.raises(ValueError, match="already holds"):
        model.policy.export(tmp_path)
