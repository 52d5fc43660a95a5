"""No call draws from the caller's global random generators, or seeds them."""

import pickle
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from salvo_gym import Game, Rules, make_agent
from salvo_gym.arena import compare, evaluate
from salvo_gym.envs import SalvoAECEnv

SAMPLES = Path(__file__).parents[1] / "samples"


def use_a_network_on_another_board():
    rules = Rules.of("mini", rows=5)
    agent, view = make_agent("ppo-league", rules), Game(rules, first=0).view(0)
    agent.act(view), agent.heat_map(view), agent.win_chance(view), agent.as_module(rules)


CALLS = {
    "an old network": lambda: make_agent("ppo-hard-v0"),
    "a network": use_a_network_on_another_board,
    "a model": lambda: make_agent(SAMPLES / "model-1.zip", "mini", allow_pickle=True),
    "evaluate": lambda: evaluate("ppo-hard", "medium", rules="mini", games=2),
    "compare": lambda: compare({"a": "hard", "b": ["easy", "medium"]}, rules="mini", games=4),
    "an environment": lambda: gym.make("SalvoMini-v0").reset(),
    "a vector": lambda: gym.make_vec("SalvoMini-v0", 2).reset(seed=0),
    "PettingZoo": lambda: SalvoAECEnv("mini").reset(),
}


def generators():
    return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()


@pytest.mark.parametrize("call", CALLS)
def test_a_call_leaves_the_generators_as_they_were(call):
    before = generators()
    CALLS[call]()
    assert [was == now for was, now in zip(before, generators(), strict=True)] == [True] * 3
