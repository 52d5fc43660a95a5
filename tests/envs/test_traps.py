"""Ways of using an environment that go quietly wrong elsewhere."""

import copy
import pickle
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import SubprocVecEnv

import salvo_gym  # noqa: F401

WORKER_ID = "salvo_gym:SalvoMini-v0"


def test_masks_come_through_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Salvo-v0"))
    env.reset(seed=0)
    *_, info = env.step(0)
    assert info["action_mask"].dtype == np.int8
    assert info["action_mask"][env.action_space.sample(info["action_mask"])]
    masks = get_action_masks(env)
    assert masks.dtype == np.bool_
    assert np.array_equal(masks, info["action_mask"])


def test_stable_baselines_does_not_take_the_planes_for_an_image():
    assert not is_image_space(gym.make("Salvo-v0").observation_space)


def after_one_step_here():
    envs = gym.make_vec(WORKER_ID, 2, num_threads=2)  # Its threads run while workers fork.
    envs.reset(seed=0)
    observations, *_, info = envs.step([0, 1])
    return envs, observations, info["action_mask"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_gymnasium_workers(method):
    _here, observations, masks = after_one_step_here()
    envs = gym.vector.AsyncVectorEnv([partial(gym.make, WORKER_ID)] * 2, context=method)
    try:
        envs.reset(seed=0)
        assert np.array_equal(envs.step(np.array([0, 1]))[0], observations)
        assert np.array_equal(envs.call("action_masks"), masks)
    finally:
        envs.close()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_stable_baselines_workers(method):
    _here, observations, masks = after_one_step_here()
    envs = SubprocVecEnv([partial(gym.make, WORKER_ID)], start_method=method)
    try:
        envs.seed(0)
        envs.reset()
        assert np.array_equal(envs.step(np.array([0]))[0], observations[:1])
        assert np.array_equal(get_action_masks(envs), masks[:1])
    finally:
        envs.close()


def scribble_on(value):
    if isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            scribble_on(item)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        value[...] = 1


@pytest.mark.parametrize(
    "make",
    [
        partial(gym.make, "SalvoMini-v0"),
        partial(gym.make_vec, "SalvoMini-v0", 3),
        partial(gym.make_vec, "SalvoMini-v0", 3, autoreset_mode="SameStep"),
    ],
    ids=["single", "next-step", "same-step"],
)
@pytest.mark.filterwarnings("ignore:An illegal action")
def test_returned_arrays_are_the_callers_to_keep_or_change(make):
    keeper, scribbler = make(), make()
    kept, snapshots = [keeper.reset(seed=0)], []
    scribble_on(scribbler.reset(seed=0))
    for cell in range(36):
        actions = np.full(keeper.action_space.shape, cell)
        kept.append(keeper.step(actions))
        result = scribbler.step(actions)
        snapshots.append(copy.deepcopy(result))
        if result[2] is True:  # A single environment doesn't go on by itself.
            break
        scribble_on((result, scribbler.unwrapped.action_masks()))
    assert data_equivalence(kept[1:], snapshots, exact=True)


@pytest.mark.parametrize(
    ("env_id", "keywords", "ending"),
    [
        ("SalvoSolo-v0", {}, (-1, False, True)),
        ("SalvoClassic-v0", {"opponent": "tests.envs.test_traps:Stuck"}, (-1, True, False)),
    ],
)
def test_a_policy_that_repeats_one_cell_is_warned_once_and_stopped(env_id, keywords, ending):
    env = gym.make(env_id, **keywords)
    env.reset(seed=0, options={"first": "agent"} if keywords else None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        steps = [env.step(0) for _ in range(101)]
    assert ["action_mask" in str(warning.message) for warning in caught] == [True]
    assert [step[4]["illegal_action"] for step in steps] == [False] + [True] * 100
    assert not any(step[2] or step[3] for step in steps[:-1])
    assert steps[-1][1:4] == ending


class Stuck:
    def act(self, view):
        return 0


@pytest.mark.parametrize(
    "action", [np.int8(7), np.int32(7), np.uint64(7), np.array(7), torch.tensor(7)]
)
def test_scalars_of_other_libraries_are_actions(action):
    env, twin = gym.make("Salvo-v0"), gym.make("Salvo-v0")
    env.reset(seed=np.uint64(0)), twin.reset(seed=0)
    assert data_equivalence(env.step(action), twin.step(7))


def test_copies_from_one_read_only_buffer_are_independent():
    """Ray hands objects to its workers this way."""
    env, buffers = gym.make("Salvo-v0"), []
    env.reset(seed=0)
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    shared = [bytes(buffer.raw()) for buffer in buffers]
    one, other = (pickle.loads(data, buffers=shared) for _ in range(2))
    one.step(0)
    assert other.unwrapped.game().events == env.unwrapped.game().events
    assert (other.reset(seed=1)[0] == env.reset(seed=1)[0]).all()
