"""A mix of opponents."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from salvo_gym import Game, make_agent
from salvo_gym.envs import OpponentMix
from tests.variants import Follower, InPython, masked_steps


def test_each_game_is_that_of_the_member_that_its_seed_draws():
    members = ["random", "hard", InPython("easy")]
    mix = OpponentMix(members)
    mixed, drawn = gym.make("SalvoMini-v0", opponent=mix), set()
    for seed in range(8):
        (index,) = mix.members_of([Game("mini", seed).view(1).stream])
        alone = gym.make("SalvoMini-v0", opponent=members[index])
        assert data_equivalence(*(list(masked_steps(env, seed)) for env in (mixed, alone)))
        drawn.add(index)
    assert drawn == {0, 1, 2}


def test_weights_set_the_shares():
    mix = OpponentMix(["random", "easy", "medium", "hard"], [0, 1, 3, 0])
    counts = np.bincount(mix.members_of(np.arange(40_000)), minlength=4)
    assert counts / 40_000 == pytest.approx([0, 0.25, 0.75, 0], rel=0.04)


def test_a_mix_within_a_mix_draws_independently():
    inner = OpponentMix(["easy", "medium"])
    streams = np.arange(40_000)
    reaching_inner = streams[OpponentMix([inner, "hard"]).members_of(streams) == 0]
    assert inner.members_of(reaching_inner).mean() == pytest.approx(0.5, abs=0.02)


INNER = OpponentMix(["easy", "medium"])


def test_a_mix_that_is_given_by_name_does_not_repeat_the_outer_draw():
    outer = OpponentMix([f"{__name__}:INNER", "hard"])
    make_agent(outer, "salvo")
    streams = np.arange(40_000)
    reaching_inner = streams[outer.members_of(streams) == 0]
    assert INNER.members_of(reaching_inner).mean() == pytest.approx(0.5, abs=0.02)


def test_members_hear_of_the_match():
    calls = []

    class Listener(InPython):
        def start_match(self, rules):
            calls.append(rules.rows)

        def end_match(self):
            calls.append("end")

    gym.make("SalvoMini-v0", opponent=OpponentMix([Listener("easy"), "hard"])).close()
    assert calls == [6, "end"]


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], [1, np.nan], [1, np.inf], ["1", "2"]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights must be 2 numbers"):
        OpponentMix(["easy", "hard"], weights)


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ([], "needs a list"),
        ("hard", "needs a list"),
        (["hard", "esay"], "Did you mean 'easy'"),
        ([Follower("easy")], "one game at a time"),
    ],
)
def test_bad_members_are_refused_before_any_game(agents, message):
    with pytest.raises(ValueError, match=message):
        gym.make("Salvo-v0", opponent=OpponentMix(agents))
