"""A user's own Stable-Baselines3 model as an agent."""

import warnings
import zipfile
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from salvo_gym import Games, Rules, make_agent
from salvo_gym.agents.sb3_model import SB3Agent, save_model
from salvo_gym.arena import evaluate
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.envs import DensityChannel, LastResultOnly, MaskInObservation, ShapedReward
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


def test_rules_with_the_same_shape_and_other_channels_are_refused(tmp_path):
    model, path = new_model(MaskablePPO), tmp_path / "model.zip"
    model.save(path)
    for agent in (SB3Agent(model), path):
        make_agent(agent, Rules.of("mini", fleet=(4, 3, 2)), allow_pickle=True)
        with pytest.raises(ValueError, match="observes the channels of mini"):
            make_agent(agent, Rules.of("mini", sunk_report="flag"), allow_pickle=True)


def test_a_live_masked_model_plays_legally_in_either_seat():
    agent = SB3Agent(new_model(MaskablePPO))
    result = evaluate(agent, agent, rules="mini", games=10)
    assert (result.illegal_actions, result.to_json()["opponent_illegal_actions"]) == (0, 0)


def test_observe_stands_in_for_wrappers():
    model = new_model(MaskablePPO, "MultiInputPolicy", MaskInObservation(gym.make("SalvoMini-v0")))
    with pytest.raises(ValueError, match="If it trained under wrappers"):
        make_agent(SB3Agent(model.policy), "mini")

    def observe(views):
        masks = views.action_masks.astype(np.int8)
        return {"observation": views.observations, "action_mask": masks}

    result = evaluate(SB3Agent(model, observe), solo=True, rules="mini", games=4)
    assert (result.wins, result.illegal_actions) == (4, 0)


class LastAction(gym.Wrapper):
    """A user's own wrapper, with a memory."""

    def step(self, action):
        observation, *rest = self.env.step(action)
        return np.roll(observation, action), *rest


def shots_only(env):
    return ActionMasker(env, lambda env: env.unwrapped.action_masks() & (np.arange(288) < 36))


def stacked(envs):
    return VecFrameStack(VecNormalize(envs), 3, "first")


def trained(algorithm, policy, wrap=None, wrap_vector=None, rules="mini"):
    def make_env():
        env = gym.make("Salvo-v0", rules=rules, opponent="easy", events=False)
        return wrap(env) if wrap else env

    envs = DummyVecEnv([make_env])
    sizes = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    small = {"lstm_hidden_size": 16} if algorithm is RecurrentPPO else {}
    envs = wrap_vector(envs) if wrap_vector else envs
    return algorithm(policy, envs, policy_kwargs=small, seed=0, **sizes).learn(16)


def events_in_its_own_environment(model, seed):
    envs = model.get_env()
    if normalizer := model.get_vec_normalize_env():
        normalizer.training = False
    if envs.has_attr("update_running_mean"):
        envs.env_method("set_wrapper_attr", "update_running_mean", False)
    envs.seed(seed)
    observations, state, is_over = envs.reset(), None, False
    while not is_over:
        is_masked = isinstance(model, MaskablePPO)
        masks = {"action_masks": np.stack(envs.env_method("action_masks"))} if is_masked else {}
        actions, state = model.predict(observations, state, deterministic=True, **masks)
        (game,) = envs.env_method("game")
        game.play(actions[0])
        observations, _, (is_over,), _ = envs.step(actions)
    return game.events


@pytest.mark.filterwarnings("ignore:.*illegal action", "error:This model has a memory")
@pytest.mark.filterwarnings("ignore:.*space of integers")
@pytest.mark.parametrize(
    "setup",
    [
        (RecurrentPPO, "MlpLstmPolicy", LastResultOnly),
        (RecurrentPPO, "MlpLstmPolicy", None, None, Rules.of("mini", placement=True, volley=2)),
        (MaskablePPO, "MlpPolicy", lambda env: DensityChannel(ShapedReward(env)), VecNormalize),
        (MaskablePPO, "MultiInputPolicy", MaskInObservation, stacked),
        (MaskablePPO, "MlpPolicy", lambda env: wrappers.FrameStackObservation(LastAction(env), 2)),
        (MaskablePPO, "MlpPolicy", lambda env: wrappers.NormalizeObservation(shots_only(env))),
    ],
    ids=["memory", "placing", "normalised", "stacked", "own wrapper", "own mask"],
)
def test_a_model_plays_as_it_does_under_its_wrappers(setup, tmp_path):
    model, seeds = trained(*setup), game_seeds(0, 3, among="training")
    rules = model.get_env().get_attr("rules")[0]
    save_model(model, tmp_path / "model.zip")
    agents = SB3Agent(model), make_agent(tmp_path / "model.zip", rules, allow_pickle=True)
    expected = [events_in_its_own_environment(model, seed) for seed in seeds.tolist()]
    for agent in agents:
        games = Games(rules, len(seeds), seeds)
        games.play_out(agent, "easy")
        assert [games.events(i)[: len(events)] for i, events in enumerate(expected)] == expected


@pytest.mark.filterwarnings("ignore:.*space of integers")
def test_copies_of_a_game_share_its_memory_and_a_gap_in_it_is_reported():
    agent = SB3Agent(trained(MaskablePPO, "MlpPolicy", LastResultOnly, stacked))
    games = Games("mini", 1)
    for _ in range(6):
        games.step(agent.act_batch(games.views()))
    copies = games.copy([0, 0])
    with warnings.catch_warnings(action="error"):
        copies.play_out(agent, agent)
    assert copies.events(0) == copies.events(1)
    agent.end_match()
    with pytest.warns(UserWarning, match="not asked for its previous move"):
        agent.act_batch(games.views())


def as_floats(env):
    return wrappers.DtypeObservation(env, np.float32)


def with_a_wide_space(envs):
    envs = VecNormalize(envs)
    envs.observation_space = gym.spaces.Box(-10, 10, envs.observation_space.shape)
    return envs


def test_normalised_observations_that_were_stored_as_integers_are_reported():
    with pytest.warns(UserWarning, match="norm_obs=False"):
        SB3Agent(trained(MaskablePPO, "MlpPolicy", None, VecNormalize))
    model = trained(MaskablePPO, "MlpPolicy", as_floats, VecNormalize)
    assert model.rollout_buffer.observations[model.rollout_buffer.observations < 0].max() > -1
    with warnings.catch_warnings(action="error"):
        SB3Agent(model)


def test_a_saved_model_gets_its_suffix_and_may_be_of_any_algorithm(tmp_path):
    model = ARS("LinearPolicy", gym.make("SalvoMini-v0"), zero_policy=False, seed=0)
    save_model(model, tmp_path / "model")
    agent, games = make_agent(tmp_path / "model.zip", "mini", allow_pickle=True), Games("mini", 4)
    expected, _ = model.predict(games.observations, deterministic=True)
    assert agent.act_batch(games.views()).tolist() == expected.tolist()


@pytest.mark.parametrize("setup", [(as_floats, VecNormalize), (None, with_a_wide_space)])
def test_what_would_be_played_wrongly_is_refused(setup, tmp_path):
    model = trained(MaskablePPO, "MlpPolicy", *setup)
    model.save(tmp_path / "bare.zip")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        make_agent(tmp_path / "bare.zip", "mini", allow_pickle=True)
    loaded, env = MaskablePPO.load(tmp_path / "bare.zip"), gym.make("SalvoMini-v0")
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        SB3Agent(loaded, env=env)
    assert evaluate(SB3Agent(loaded, env=model.get_env()), rules="mini", games=2).games == 2

    plain = new_model(PPO)
    with pytest.raises(ValueError, match="but `env` gives"):
        SB3Agent(plain, env=LastResultOnly(env))
    with pytest.raises(ValueError, match="changes actions"):
        SB3Agent(plain, env=wrappers.TransformAction(env, abs, None))


def test_a_model_is_refused_where_it_would_be_given_another_space(tmp_path):
    env = gym.make("SalvoMini-v0")
    model = new_model(PPO, env=wrappers.NormalizeObservation(env))
    model.save(tmp_path / "bare.zip")
    with pytest.raises(ValueError, match=r"observes Box\(-inf.* give Box\(0, 1"):
        make_agent(tmp_path / "bare.zip", "mini", allow_pickle=True)
    with pytest.raises(ValueError, match="but `env` gives"):
        SB3Agent(model, env=as_floats(env))


def test_an_image_is_the_same_space_though_the_model_transposes_it():
    space = gym.spaces.Box(0, 255, (6, 6, 3), np.uint8)
    env = wrappers.TransformObservation(gym.make("SalvoMini-v0"), lambda x: 255 * x[:3].T, space)
    agent = SB3Agent(new_model(MaskablePPO, env=env))
    assert evaluate(agent, solo=True, rules="mini", games=2).illegal_actions == 0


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
        (other, "is an archive"),
    ):
        with pytest.raises(ValueError, match=message):
            make_agent(path, "salvo", allow_pickle=True)
    with pytest.raises(ValueError, match="Expected a Stable-Baselines3 model"):
        SB3Agent("model.zip")
