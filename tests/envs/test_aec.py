"""The PettingZoo environment."""

import copy
import importlib
from functools import partial

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import api_test, seed_test

from salvo_gym import Fire, Reposition, SalvoAI
from salvo_gym.envs import SalvoAECEnv

FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))
OPENING = {"fleets": (FLEET, FLEET), "first": "player_1"}
# Its function of that name wants a parallel environment too.
state_tests = importlib.import_module("pettingzoo.test.state_test")


@pytest.mark.filterwarnings("ignore::UserWarning")  # It has opinions on all-zero planes.
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rules": "mini", "volley": True},
        {"rules": "competition"},
        {"rules": "sea-battle", "placement": True, "events": False},
        {"rules": "mini", "placement": True, "volley": 2, "extra_shot": True},
        {"rules": "3x4-sonar", "hide_and_seek": True},
        {"rules": "mini", "hide_and_seek": True, "render_mode": "ansi", "reveal": True},
    ],
)
def test_pettingzoo_accepts_it(options):
    api_test(SalvoAECEnv(**options))
    seed_test(partial(SalvoAECEnv, **options))
    state_tests.test_state_space(SalvoAECEnv(**options))
    state_tests.test_state(SalvoAECEnv(**options), num_cycles=50)


@pytest.mark.parametrize("options", [{}, {"volley": True, "sunk_report": "flag"}])
def test_seat_0_sees_the_games_of_the_gymnasium_environment(options):
    both, single = SalvoAECEnv(**options), gym.make("Salvo-v0", opponent="hard", **options)
    players = {"player_0": SalvoAI("medium"), "player_1": SalvoAI("hard")}
    for seed in (4, None, None):
        both.reset(seed=seed)
        observation, info = single.reset(seed=seed)
        expected, returns = (observation, 0, False, False, info), {}
        for agent in both.agent_iter():
            seen, returns[agent], terminated, truncated, info = both.last()
            action = None if terminated else players[agent].act(both.view(agent))
            if agent == "player_0":
                assert np.array_equal(seen["observation"], expected[0])
                assert (returns[agent], terminated, truncated) == expected[1:4]
                assert data_equivalence({**info, "action_mask": seen["action_mask"]}, expected[4])
                expected = None if terminated else single.step(action)
            both.step(action)
        assert sorted(returns.values()) == [-1, 1]


def test_after_a_reposition_the_same_agent_acts_and_the_other_is_told_only_that():
    env = SalvoAECEnv("mini")
    env.reset(seed=0, options=OPENING)
    env.step(Reposition(0, (0, 5, "V")))
    assert env.agent_selection == "player_1"
    assert env.infos["player_0"]["events"] == [{"player": 1, "move": "reposition"}]
    assert env.infos["player_1"]["events"][0]["to"] == [0, 5, "V"]


def test_an_illegal_action_passes_or_raises():
    passing, raising = SalvoAECEnv("mini"), SalvoAECEnv("mini", on_illegal="raise")
    stay = Reposition(0, FLEET[0])
    passing.reset(seed=0, options=OPENING), raising.reset(seed=0, options=OPENING)
    with pytest.warns(UserWarning, match="action_mask"):
        passing.step(stay)
    assert passing.infos["player_1"]["illegal_action"]
    assert passing.agent_selection == "player_0"
    for action, message in ((stay, "illegal"), (None, "whole number"), (288, "0 to 287")):
        with pytest.raises(ValueError, match=message):
            raising.step(action)
    assert (raising.agent_selection, raising.game().events) == ("player_1", [])


def test_hide_and_seek_pays_each_turn_to_the_hider():
    env = SalvoAECEnv("3x4", hide_and_seek=True, render_mode="ansi", reveal=True)
    env.reset(seed=0)
    shots = [Fire((row, col)) for row in (0, 1) for col in range(3)]
    moves = iter([Reposition(0, (0, 0, "H")), Reposition(1, (1, 1, "H")), *shots])
    seen = []
    for agent in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        seen.append((agent, reward))
        assert "Enemy waters" in env.render()
        env.step(None if terminated else next(moves))
    seeking = [("player_0", 0)] + [("player_0", -1)] * 6
    assert seen == [("player_1", 0)] * 2 + seeking + [("player_1", 6)]


def test_the_state_has_both_observations_and_who_is_due():
    env = SalvoAECEnv("mini")
    env.reset(seed=0, options={"first": "player_1"})
    for due in ([0, 1], [1, 0]):
        *observations, flags = np.split(env.state(), [21, 42])
        for agent, planes in zip(env.possible_agents, observations, strict=True):
            assert np.array_equal(planes, env.observe(agent)["observation"])
        assert flags.mean(axis=(1, 2)).tolist() == due
        env.step(Fire((0, 0)))


def test_a_copy_carries_on_alone_and_renders_the_same():
    env = SalvoAECEnv("mini", render_mode="ansi")
    env.reset(seed=0)
    opening, twin = env.render(), copy.deepcopy(env)
    env.step(Fire((1, 1)))
    assert twin.render() == opening != env.render()


def test_an_option_that_is_none_is_left_to_the_seed():
    env = SalvoAECEnv()
    env.reset(seed=0)
    seeded = env.game().fleets
    env.reset(seed=0, options={"fleets": None, "first": None})
    assert env.game().fleets == seeded


def test_misuse_is_explained():
    env = SalvoAECEnv()
    with pytest.raises(ResetNeeded):
        env.step(0)
    with pytest.raises(ValueError, match="Did you mean 'fleets'"):
        env.reset(options={"fleet": FLEET})
    with pytest.raises(ValueError, match="Choose from: player_0, player_1"):
        env.reset(options={"first": 1})
    with pytest.raises(ValueError, match="Unknown option 'opponent'"):
        SalvoAECEnv(opponent="hard")
    for option in ({"volley": True}, {"placement": False}):
        with pytest.raises(ValueError, match=f"Hide-and-seek has no {next(iter(option))}"):
            SalvoAECEnv(hide_and_seek=True, **option)
    with pytest.raises(ValueError, match="takes no turns"):
        SalvoAECEnv(hide_and_seek=True).reset(options={"first": "player_1"})


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="This PettingZoo has no registry.")
def test_it_is_registered():
    assert pettingzoo.make("aec", "salvo_gym/salvo-v0", rules="mini").rules.rows == 6
