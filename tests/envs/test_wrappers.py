"""The wrappers, and the functions of an observation behind them."""

import pickle
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from salvo_gym import Fire, Game, Ping, Reposition, SalvoAI, encode_action
from salvo_gym.engine.channels import channel_names
from salvo_gym.envs import (
    ChannelsLast,
    CompactObservation,
    DensityChannel,
    LastResultOnly,
    MaskInObservation,
    ShapedReward,
    hit_margin,
)
from tests.variants import masked_steps

WRAPPERS = (
    *(ChannelsLast, CompactObservation, DensityChannel),
    *(LastResultOnly, MaskInObservation, ShapedReward),
)
FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))


def beside_plain(wrapper, seed=0):
    """The wrapped environment, and each of its steps beside the same step unwrapped."""
    env = wrapper(gym.make("SalvoMini-v0", opponent="easy"))
    plain = gym.make("SalvoMini-v0", opponent="easy")
    return env, zip(masked_steps(env, seed), masked_steps(plain, seed), strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("rules", ["salvo", "competition"])
def test_each_keeps_the_interface_and_can_be_rebuilt(wrapper, rules):
    env = wrapper(gym.make("Salvo-v0", rules=rules, rows=7))
    check_env(env, skip_render_check=True)
    steps = list(masked_steps(env, 0))
    assert all(observation in env.observation_space for observation, *_ in steps)
    for twin in (gym.make(env.spec), pickle.loads(pickle.dumps(env))):
        assert data_equivalence(list(masked_steps(twin, 0)), steps)


def test_they_stack():
    env = gym.make("SalvoMini-v0")
    for wrapper in (ShapedReward, CompactObservation, DensityChannel, ChannelsLast):
        env = wrapper(env)
    env = MaskInObservation(env)
    assert env.get_wrapper_attr("channel_names") == ("enemy_waters", "own_waters", "density")
    assert env.observation_space["observation"].shape == (6, 6, 3)
    assert all(observation in env.observation_space for observation, *_ in masked_steps(env, 0))


def test_mask_in_observation():
    for (seen, *_), (planes, *_, info) in beside_plain(MaskInObservation)[1]:
        assert data_equivalence(seen, {"observation": planes, "action_mask": info["action_mask"]})


def test_mask_in_observation_keeps_its_keys_in_the_spec():
    env = MaskInObservation(gym.make("SalvoMini-v0"), "obs", mask_key="mask")
    seen, info = gym.make(env.spec).reset(seed=0)
    assert seen.keys() == {"obs", "mask"}
    assert seen in env.observation_space
    assert np.array_equal(seen["mask"], info["action_mask"])


def test_channels_last():
    for (seen, *_), (planes, *_) in beside_plain(ChannelsLast)[1]:
        assert np.array_equal(seen, np.moveaxis(planes, 0, -1))


def test_density_channel():
    env, steps = beside_plain(DensityChannel)
    for (seen, *_), (planes, *_) in steps:
        assert np.array_equal(seen, [*planes, SalvoAI().heat_map(env.unwrapped.view())])


def test_each_compact_number_stands_for_one_state_of_a_cell():
    plain = gym.make("Salvo-v0")
    env, names = CompactObservation(gym.make("Salvo-v0")), plain.unwrapped.channel_names
    meanings = defaultdict(set)
    for seed in range(6):
        steps = zip(masked_steps(env, seed), masked_steps(plain, seed), strict=True)
        for (compact, *_), (planes, *_) in list(steps)[::4]:
            for grid, side in zip(compact, ("enemy_", "own_"), strict=True):
                chosen = [
                    (name.rstrip("01234"), plane)
                    for name, plane in zip(names, planes, strict=True)
                    if name.startswith(side) and "afloat" not in name and "moved" not in name
                ]
                for cell, number in np.ndenumerate(grid):
                    meanings[side, number].add(tuple(name for name, plane in chosen if plane[cell]))
    assert len(meanings) > 20
    assert all(len(states) == 1 for states in meanings.values())


def test_last_result_only_forgets_each_step():
    env = LastResultOnly(gym.make("SalvoMini-v0", opponent="medium"))
    observation, _ = env.reset(seed=0, options={"enemy_fleet": FLEET})
    assert not observation.any()

    def shown_after(move):
        observation, *_ = env.step(encode_action(env.unwrapped.rules, move))
        planes = zip(env.channel_names, observation, strict=True)
        return {name: np.argwhere(plane).tolist() for name, plane in planes if plane.any()}

    assert shown_after(Fire((5, 5))) == {"miss": [[5, 5]]}
    assert shown_after(Ping((3, 2))) == {"ping": [[3, 2]], "found": [[2, 1]]}
    dodge = shown_after(Fire((2, 1)))  # Medium moves a ship at its first hit.
    assert (dodge.pop("hit"), len(dodge.pop("enemy_moved")), dodge) == ([[2, 1]], 36, {})
    assert shown_after(Fire((4, 0))) == {"hit": [[4, 0]]}
    assert shown_after(Fire((5, 0))) == {"sunk": [[4, 0], [5, 0]]}


def test_the_hit_margin_follows_hits_sinkings_and_healing():
    game = Game("mini", fleets=(FLEET, FLEET), first=0)
    moves = [
        *(Fire((2, 0)), Fire((5, 5)), Fire((2, 1)), Fire((5, 4)), Fire((0, 0))),
        *(Reposition(0, (0, 5, "V")), Fire((0, 0))),
    ]
    observations = [[game.view(seat).observation for seat in (0, 1)]]
    for move in moves:
        game.play(move)
        observations.append([game.view(seat).observation for seat in (0, 1)])
    margins = hit_margin(np.array(observations), channel_names(game.rules))
    assert margins[:, 0].tolist() == [0, 1, 1, 2, 2, 3, 2, 1]
    assert np.array_equal(margins[:, 1], -margins[:, 0])


@pytest.mark.parametrize("seed", range(3))
def test_shaping_moves_reward_but_keeps_the_discounted_return(seed):
    _, steps = beside_plain(lambda env: ShapedReward(env, scale=0.1, gamma=0.9), seed)
    shaped, plain = np.array([(first[1], second[1]) for first, second in steps]).T
    discounts = 0.9 ** np.arange(len(plain))
    env = gym.make("SalvoMini-v0", opponent="easy")
    opening = 0.1 * hit_margin(env.reset(seed=seed)[0], env.unwrapped.channel_names)
    assert np.count_nonzero(shaped) > 3
    assert shaped @ discounts == pytest.approx(plain @ discounts - opening)


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="Apply ShapedReward before"):
        ShapedReward(CompactObservation(gym.make("Salvo-v0")))
    with pytest.raises(ValueError, match="Apply ChannelsLast before"):
        ChannelsLast(MaskInObservation(gym.make("Salvo-v0")))
    with pytest.raises(ValueError, match="vectorization_mode='sync'"):
        ChannelsLast(gym.make_vec("Salvo-v0"))
    with pytest.raises(ValueError, match="two different strings"):
        MaskInObservation(gym.make("Salvo-v0"), "obs", "obs")
    with pytest.raises(ValueError, match="gamma must be a number from 0 to 1"):
        ShapedReward(gym.make("Salvo-v0"), gamma=99)
