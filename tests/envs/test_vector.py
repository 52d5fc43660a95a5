"""The native vector environment gives the games of Gymnasium's own vectorisation."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from salvo_gym import Games, make_agent
from salvo_gym.envs import OpponentMix, SalvoVectorEnv
from tests.variants import BOARDS, Follower, InPython, wander

SIZE = 5
CASES = {
    "duel": ("SalvoMini-v0", {}),
    "volley": ("SalvoMini-v0", {"volley": True, "sunk_report": "flag", "sonar": 2}),
    "solo": ("SalvoSolo-v0", {"rules": "salvo", **BOARDS["full"]}),
    "python-opponent": ("SalvoMini-v0", {"opponent": InPython("hard")}),
    "mix": ("SalvoMini-v0", {"opponent": OpponentMix(["easy", "hard"])}),
    "fleet-styles": ("SalvoMini-v0", {"fleet_style": "edges", "enemy_fleet_style": "spaced"}),
    "placing": ("SalvoPlacement-v0", {"rules": "mini", "touching": False, "extra_shot": True}),
    "won-at-once": ("Salvo-v0", {"rows": 2, "cols": 2, "fleet": (1,), "volley": 2}),
    "time-limit": ("SalvoMini-v0", {"max_episode_steps": 9}),
    "wide": ("Salvo-v0", {"rows": 12, "cols": 12, "opponent": "hard", "volley": True}),
}

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")


def without_events(info):
    return {
        key: without_events(value) if isinstance(value, dict) else value
        for key, value in info.items()
        if key not in ("events", "_events")
    }


def assert_same(native, synced):
    *arrays, info = synced
    assert data_equivalence(native, (*arrays, without_events(info)), exact=True)


def new_buffers(envs):
    masks = np.empty((envs.num_envs, envs.single_action_space.n), np.int8)
    return np.empty(envs.observation_space.shape, np.uint8), masks


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("is_tuned", [False, True], ids=["plain", "threads-and-buffers"])
def test_it_equals_the_sync_vector_env(case, mode, is_tuned):
    env_id, keywords = CASES[case]
    native = gym.make_vec(env_id, SIZE, autoreset_mode=mode, num_threads=1 + is_tuned, **keywords)
    synced = gym.make_vec(env_id, SIZE, "sync", {"autoreset_mode": mode}, **keywords)
    assert isinstance(native, SalvoVectorEnv)
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == synced.observation_space
    assert native.action_space == synced.action_space
    if is_tuned:
        native.write_into(*new_buffers(native))

    rng, endings = np.random.default_rng(0), 0
    result = native.reset(seed=11)
    assert_same(result, synced.reset(seed=11))
    while endings < 3 * SIZE:
        masks = result[-1]["action_mask"]
        assert np.array_equal(native.action_masks(), masks)
        illegal = 0.7 if case == "solo" else 0.05  # So that solo games are truncated too.
        actions = np.array([wander(native.rules, mask, rng, illegal) for mask in masks])
        result = native.step(actions)
        assert_same(result, synced.step(actions))
        ended = result[2] | result[3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            result = native.reset(options={"reset_mask": ended})
            observations, info = synced.reset(options={"reset_mask": ended})
            assert np.array_equal(result[0], observations)
            assert np.array_equal(result[1]["action_mask"][ended], info["action_mask"][ended])
    native.close()


def test_seed_lists_and_options_reach_each_game():
    native, synced = (gym.make_vec("SalvoMini-v0", 3, mode) for mode in (None, "sync"))
    options = {"fleet": [(0, 0, "H"), (2, 0, "H"), (4, 0, "V")], "first": "opponent"}
    for arguments in ({"seed": [2**64 - 1, 0, 0]}, {"seed": [None, 5, None]}, {"options": options}):
        assert_same(native.reset(**arguments), synced.reset(**arguments))


@pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 3)])
def test_an_assigned_generator_seeds_the_next_games(make):
    def games_after(first_seed, generator_seed):
        env = make("SalvoMini-v0")
        env.reset(seed=first_seed)
        env.np_random = np.random.default_rng(generator_seed)
        return np.array([env.reset()[0] for _ in range(2)]).tolist()

    assert games_after(0, 7) == games_after(9, 7) != games_after(0, 8)


def test_the_action_of_a_step_that_only_resets_may_be_any():
    envs = gym.make_vec("SalvoMini-v0", 1, max_episode_steps=1)
    envs.reset(seed=0)
    assert [envs.step([action])[3][0] for action in (0, -1, 0, 10**6)] == [True, False] * 2


def test_threads_share_a_batch_of_any_size():
    results = []
    for threads in (1, 3, 50):
        envs = gym.make_vec("Salvo-v0", 37, num_threads=threads)
        envs.reset(seed=0)
        results.append([envs.step([cell] * 37) for cell in range(60)])
        envs.close()
    assert all(data_equivalence(results[0], other, exact=True) for other in results[1:])


def test_the_version_compiled_for_the_default_rules_plays_as_games_does():
    envs, games = gym.make_vec("Salvo-v0", 20, opponent="hard"), Games("salvo", 20, range(20))
    observations, info = envs.reset(seed=0)
    hard, live = make_agent("hard"), np.ones(20, bool)
    while live.any():
        while (waiting := games.players == 1).any():
            games.step(hard.act_batch(games.views(1, waiting)), waiting)
        assert np.array_equal(observations[live], games.views(0, live).observations)
        assert np.array_equal(info["action_mask"][live], games.views(0, live).action_masks)
        live &= games.players == 0
        actions = hard.act_batch(games.views(0))
        games.step(actions)
        observations, *_, info = envs.step(actions)


def test_it_renders_as_the_single_environment_does():
    frames = []
    for mode in (None, "sync"):
        envs = gym.make_vec("SalvoMini-v0", 2, mode, render_mode="ansi")
        envs.reset(seed=0)
        envs.step(np.array([3, 40]))
        frames.append(envs.render())
    assert frames[0] == frames[1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_the_games_alone(duplicate):
    envs = gym.make_vec("SalvoMini-v0", 4, num_threads=2)
    envs.reset(seed=0)
    twin = duplicate(envs)
    first, second = ([each.step([cell] * 4) for cell in range(36)] for each in (envs, twin))
    assert data_equivalence(first, second, exact=True)


def test_write_into_returns_the_callers_arrays():
    envs = gym.make_vec("Salvo-v0", 2)
    observations, masks = new_buffers(envs)
    for bad in (observations[:1], observations.astype(np.int8), observations[::-1], None):
        with pytest.raises(ValueError, match="writable, contiguous uint8"):
            envs.write_into(bad, masks)
    envs.write_into(observations, masks)
    returned, info = envs.reset(seed=0)
    assert returned is observations
    assert info["action_mask"] is masks


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 1200], "not 1200"),
        ([-1, 1], "not -1"),
        (np.array([1, 2**64 - 1], np.uint64), "from 0 to 1199"),
        ([1.0, 2.0], "whole numbers"),
        ([1], r"shape \(1,\)"),
        ([1, 0], "Action 0, .* is illegal"),
    ],
)
def test_refused_actions_change_no_game(actions, message):
    envs = gym.make_vec("Salvo-v0", 2, on_illegal="raise")
    envs.reset(seed=0)
    envs.step([0, 0])
    twin = copy.deepcopy(envs)
    with pytest.raises(ValueError, match=message):
        envs.step(actions)
    assert data_equivalence(envs.step([1, 1]), twin.step([1, 1]))


def test_stepping_needs_games_in_progress():
    envs = gym.make_vec("SalvoSolo-v0", 1, autoreset_mode="Disabled", **BOARDS["full"])
    with pytest.raises(ResetNeeded):
        envs.step([0])
    envs.reset(seed=0)
    for cell in range(6):
        envs.step([cell])
    with pytest.raises(ResetNeeded, match="reset_mask"):
        envs.step([0])


def test_seeds_go_on_after_an_opponent_has_raised():
    class Broken:
        def act(self, view):
            raise KeyError

    broken, sound = (gym.make_vec("Salvo-v0", 2, opponent=agent) for agent in (Broken(), "easy"))
    options = {"first": "agent"}
    broken.reset(seed=0, options=options), sound.reset(seed=0)
    with pytest.raises(KeyError):
        broken.step([0, 0])
    assert data_equivalence(broken.reset(options=options), sound.reset(options=options))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"num_threads": 0}, "num_threads must be"),
        ({"autoreset_mode": "same_step"}, "Did you mean 'SameStep'"),
        ({"render_mode": "human"}, "'ansi' or 'rgb_array' only"),
        ({"num_envs": 2, "opponent": Follower("easy")}, "one game at a time"),
    ],
)
def test_bad_arguments_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec("Salvo-v0", **keywords)


@pytest.mark.parametrize("env_id", ["Salvo-v0", "SalvoSolo-v0"])
def test_its_views_hold_the_whole_history(env_id):
    envs, env = gym.make_vec(env_id, 2), gym.make(env_id)
    envs.reset(seed=4)
    env.reset(seed=5)
    for action in range(6):
        envs.step([action, action])
        env.step(action)
    assert envs.views()[1].events == env.unwrapped.view().events != []
