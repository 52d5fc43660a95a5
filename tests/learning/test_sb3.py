from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from salvo_gym import Game, make_agent
from salvo_gym.training import BoardExtractor, SalvoPolicy, SalvoPPO, SalvoVecEnv

SAMPLES = Path(__file__).parents[1] / "samples"
INFO = ("action_mask", "illegal_action")
SMALL = {"network": {"width": 8, "searchers": 2}}


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize(("env_id", "is_masked"), [("SalvoMini-v0", True), ("SalvoSolo-v0", False)])
def test_the_adapter_behaves_as_sb3s_own_vectorisation(env_id, is_masked):
    ours = SalvoVecEnv(env_id, 3, rules="mini")
    theirs = DummyVecEnv([lambda: Monitor(gym.make(env_id, rules="mini"))] * 3)
    ours.seed(theirs.seed(4))
    kept = [(ours.reset(), theirs.reset())]
    rng, endings = np.random.default_rng(0), 0
    for _ in range(80):
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        actions = (rng.random(masks.shape) * masks).argmax(axis=1) * is_masked
        (*own, own_infos), (*other, other_infos) = ours.step(actions), theirs.step(actions)
        kept += zip(own, other, strict=True)
        for one, two in zip(ours.reset_infos, theirs.reset_infos, strict=True):
            kept += [(one[key], two[key]) for key in INFO]
        for one, two in zip(own_infos, other_infos, strict=True):
            kept += [(one[key], two[key]) for key in (*INFO, "TimeLimit.truncated")]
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


@pytest.mark.parametrize(("limit", "is_truncated"), [(1, True), (2, False)])
def test_a_game_is_truncated_only_if_it_did_not_finish(limit, is_truncated):
    envs = SalvoVecEnv("SalvoSolo-v0", 1, rows=2, cols=2, fleet=(2,), max_episode_steps=limit)
    envs.set_options({"enemy_fleet": [(0, 0, "H")]})
    envs.reset()
    for cell in range(limit):
        *_, [is_over], [info] = envs.step(np.array([cell]))
    assert (is_over, info["TimeLimit.truncated"]) == (True, is_truncated)


def test_each_game_takes_its_own_reset_options():
    ours = SalvoVecEnv("SalvoMini-v0", 3)
    theirs = DummyVecEnv([lambda: gym.make("SalvoMini-v0")] * 3)
    fleet = [(0, 0, "H"), (2, 0, "H"), (4, 0, "H")]
    ours.seed(theirs.seed(1))
    for envs in (ours, theirs):
        envs.set_options([{"first": "opponent"}, {}, {"fleet": fleet, "first": "agent"}])
    assert np.array_equal(ours.reset(), theirs.reset())


def test_models_with_neighbouring_seeds_share_no_game_and_a_seed_repeats():
    def first_games(seed):
        envs = SalvoVecEnv("SalvoMini-v0", 32)
        SalvoPPO(SalvoPolicy, envs, seed=seed, policy_kwargs=SMALL)
        envs.reset()
        return set(envs.envs.views().seeds.tolist())

    assert len(first_games(0) | first_games(1) | first_games(2)) == 96
    assert first_games(1) == first_games(1)


def test_the_opponent_is_changed_as_in_any_vec_env():
    envs = SalvoVecEnv("SalvoMini-v0", 2, opponent="easy")
    envs.set_attr("opponent", "medium")
    assert [agent.level for agent in envs.get_attr("opponent")] == ["medium"] * 2
    envs.env_method("set_wrapper_attr", "opponent", "hard")
    assert [each.level for each in envs.env_method("get_wrapper_attr", "opponent")] == ["hard"] * 2
    with pytest.raises(AttributeError, match="for all games"):
        envs.set_attr("opponent", "easy", indices=0)


def test_text_is_rendered_but_is_no_image():
    envs = SalvoVecEnv("SalvoMini-v0", 2, render_mode="ansi")
    envs.reset()
    assert envs.get_images() == [None, None]
    assert [type(frame) for frame in envs.env_method("render")] == [str, str]


@pytest.mark.parametrize("space", [gym.spaces.Box(0, 1, (4, 9, 6, 6)), gym.spaces.Dict()])
def test_the_extractor_says_what_it_takes(space):
    with pytest.raises(ValueError, match=r"\(channels, rows, cols\)"):
        BoardExtractor(space)


@pytest.mark.filterwarnings("error:An illegal action")
@pytest.mark.parametrize("algorithm", [MaskablePPO, SalvoPPO])
def test_the_policy_trains_saves_and_loads(algorithm, tmp_path):
    env = SalvoVecEnv("SalvoMini-v0", 8)
    model = algorithm(
        SalvoPolicy, env, n_steps=16, batch_size=64, n_epochs=1, seed=0, policy_kwargs=SMALL
    )
    model.learn(256).save(tmp_path / "model")
    loaded = algorithm.load(tmp_path / "model", env)
    observations, masks = env.reset(), get_action_masks(env)
    actions = [
        m.predict(observations, action_masks=masks, deterministic=True)[0] for m in (model, loaded)
    ]
    assert np.array_equal(*actions)
    assert loaded.learn(128).policy.network.seeker.head.weight.any()
    assert set(evaluate_policy(loaded, env, 8, return_episode_rewards=True)[0]) <= {-1, 1}


def test_a_model_saved_by_the_release_still_loads_and_trains():
    path, view = SAMPLES / "model-1.zip", Game("mini", first=0).view(0)
    model = MaskablePPO.load(path, SalvoVecEnv("SalvoMini-v0", 2))
    value = model.policy.predict_values(torch.tensor(view.observation)[None])
    assert value.item() == pytest.approx(0.0957, abs=1e-4)
    assert make_agent(path, "mini", allow_pickle=True).act(view) == 0
    model.learn(16)


def test_the_policy_takes_its_rules_from_the_environment():
    env = SalvoVecEnv("SalvoMini-v0", 2, fleet=(4, 3, 2))
    assert MaskablePPO(SalvoPolicy, env).policy.network.rules == env.envs.rules
    assert env.get_attr("observation_space") == [env.observation_space] * 2


@pytest.mark.parametrize(
    ("algorithm", "wrap", "keywords", "message"),
    [
        (MaskablePPO, None, {"policy_kwargs": {"rules": "classic"}}, "the environment has"),
        (MaskablePPO, None, {"policy_kwargs": {"net_arch": [8]}}, "no use for 'net_arch'"),
        (MaskablePPO, VecNormalize, {}, "norm_obs=False"),
        (SalvoPPO, None, {"vf_coef": 1}, "no use for 'vf_coef'"),
        (SalvoPPO, None, {"losses": {"beleif": 1}}, "Did you mean 'belief'"),
        (SalvoPPO, lambda _: gym.make("SalvoMini-v0"), {}, "needs one"),
    ],
)
def test_what_cannot_take_effect_is_refused(algorithm, wrap, keywords, message):
    env = SalvoVecEnv("SalvoMini-v0", 2)
    with pytest.raises(ValueError, match=message):
        algorithm(
            SalvoPolicy, wrap(env) if wrap else env, n_steps=8, batch_size=8, **keywords
        ).learn(1)


def test_an_update_that_is_not_finite_is_never_applied():
    model = SalvoPPO(SalvoPolicy, SalvoVecEnv("SalvoMini-v0", 2), batch_size=16)
    torch.nn.init.constant_(model.policy.network.attack_critic[-1].bias, 3e38)
    with pytest.raises(ValueError, match="diverged"), np.errstate(all="ignore"):
        model.learn(1)
    assert all(weights.isfinite().all() for weights in model.policy.parameters())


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


def test_loading_takes_and_checks_the_constructors_keywords(tmp_path):
    env = SalvoVecEnv("SalvoMini-v0", 2)
    path = tmp_path / "model.zip"
    SalvoPPO(SalvoPolicy, env, batch_size=16, policy_kwargs=SMALL).save(path)
    tables = {"losses": {"belief": 1.5}, "hiding": {"updates": 1}, "reward": {"hits": 0.5}}
    model = SalvoPPO.load(path, env, **tables).learn(16)
    assert (model.losses.belief, model.hiding.updates, model.reward.hits) == (1.5, 1, 0.5)
    assert not model.policy.separates_races
    for name, value in {"losses": {"belief": -1}, "pull": -1, "target_kl": 0.1}.items():
        with pytest.raises(ValueError, match=name):
            SalvoPPO.load(path, env, **{name: value})


def test_salvo_ppo_takes_another_optimiser_and_loads_with_the_keywords_that_made_it(tmp_path):
    keywords = {"network": {"width": 4}, "optimizer_class": torch.optim.SGD}
    model = SalvoPPO(SalvoPolicy, SalvoVecEnv("SalvoMini-v0", 2), policy_kwargs=keywords)
    model.learn(16).save(tmp_path / "model.zip")
    loaded = SalvoPPO.load(tmp_path / "model.zip", policy_kwargs=keywords)
    assert type(loaded.policy.optimizer) is torch.optim.SGD
