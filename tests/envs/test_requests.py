"""What a user asks of an environment takes effect, or is refused by name."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from salvo_gym import Game, Reposition, Rules, SalvoAI, encode_action, random_fleet
from salvo_gym.envs import OpponentMix, SalvoAECEnv
from tests.variants import InPython

MINI = "SalvoMini-v0"
FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))


class Sweeper:
    def __init__(self):
        self.calls = []

    def act(self, view):
        self.calls.append("act")
        return int(view.action_mask.argmax())

    def start_match(self, rules):
        self.calls.append("start")

    def end_match(self):
        self.calls.append("end")


class Placer(InPython):
    def place_fleet(self, rules, seed):
        return FLEET


@pytest.mark.parametrize("is_vector", [False, True])
def test_a_new_opponent_takes_over_at_once(is_vector):
    env, old, new = gym.make_vec(MINI, 1) if is_vector else gym.make(MINI), Sweeper(), Sweeper()
    env.reset(seed=0)
    for cell, opponent in enumerate((old, new, "hard")):
        env.opponent = opponent
        env.step([cell] if is_vector else cell)
    assert old.calls == new.calls == ["start", "act", "end"]
    assert env.opponent.level == "hard"


def test_settings_that_cannot_change_refuse_to():
    for env in (gym.make(MINI), gym.make_vec(MINI, 2), SalvoAECEnv()):
        with pytest.raises(AttributeError, match="rules"):
            env.rules = Rules()
    with pytest.raises(ValueError, match="no opponent"):
        gym.make("SalvoSolo-v0").opponent = "hard"


def test_a_render_mode_can_be_set_later():
    for env in (gym.make(MINI), SalvoAECEnv("mini")):
        env.reset(seed=0)
        env.render_mode = "ansi"
        assert "Your fleet" in env.render()
    with pytest.raises(ValueError, match="render_mode 'human'"):
        gym.make_vec(MINI).render_mode = "human"


def test_a_compiled_opponent_that_is_given_place_fleet_uses_it():
    opponent = SalvoAI()
    opponent.place_fleet = lambda rules, seed: FLEET
    env = gym.make(MINI, opponent=opponent)
    env.reset(seed=0)
    assert env.game().opening_fleets[1] == FLEET


def test_a_vector_environment_runs_from_read_only_buffers_and_minds_its_size():
    envs, buffers = gym.make_vec(MINI, 2), []
    pickled = pickle.dumps(envs, 5, buffer_callback=buffers.append)
    envs = pickle.loads(pickled, buffers=map(bytes, buffers))
    envs.reset(seed=0), envs.step([0, 1])
    envs.num_envs = 5
    with pytest.raises(ValueError, match="each of 2 games"):
        envs.reset(options={"reset_mask": np.arange(5) < 1})


def test_each_member_of_a_mix_places_its_own_fleet():
    mix = OpponentMix([Placer("easy"), "easy"])
    env, members = gym.make(MINI, opponent=mix), set()
    for seed in range(12):
        env.reset(seed=seed)
        (member,) = mix.members_of(env.game().view(1).stream)
        assert env.game().opening_fleets[1] == [FLEET, Game("mini", seed).fleets[1]][member]
        members.add(member)
    assert members == {0, 1}


@pytest.mark.parametrize("opponent", ["hard", InPython("hard"), Placer("hard")])
@pytest.mark.parametrize("first", ["agent", "opponent"])
def test_the_agent_places_its_fleet_by_its_first_actions(opponent, first):
    env = gym.make("SalvoPlacement-v0", rules="mini", opponent=opponent)
    observation, _ = env.reset(seed=2, options={"first": first})
    for ship, placement in enumerate(FLEET):
        assert observation[env.channel_names.index("placing")].all()
        observation, reward, *_, info = env.step(
            encode_action(env.rules, Reposition(ship, placement))
        )
        assert (reward, info["illegal_action"]) == (0, False)
    enemy = FLEET if isinstance(opponent, Placer) else Game("mini", 2).fleets[1]
    assert env.game().opening_fleets == (FLEET, enemy)
    assert len(info["events"]) == (first == "opponent")
    assert info["action_mask"][:36].all()


def test_a_game_that_the_opponent_wins_inside_reset_ends_at_the_first_step():
    env = gym.make("SalvoClassic-v0", rules="mini", volley=36)
    _, info = env.reset(seed=0, options={"first": "opponent"})
    assert info["events"][-1]["result"] == "sunk"
    assert env.step(0)[1:3] == (-1, True)


def test_a_fleet_given_to_reset_skips_the_placing():
    env = gym.make("SalvoPlacement-v0", rules="mini")
    env.reset(seed=0, options={"fleet": FLEET})
    assert (env.view().placing, env.view().fleet) == (False, FLEET)


def test_a_vector_reset_takes_a_fleet_for_each_game():
    envs, other = gym.make_vec(MINI, 3), random_fleet("mini", 9)
    envs.reset(seed=0, options={"fleet": [FLEET, None, other], "first": "agent"})
    assert [view.fleet for view in envs.views()] == [FLEET, random_fleet("mini", 1), other]
    envs.reset(options={"fleet": FLEET})  # As many ships as games, and still one fleet.
    assert {view.opening_fleet for view in envs.views()} == {FLEET}
    with pytest.raises(ValueError, match="one 'fleet' for all games, or 3"):
        envs.reset(options={"fleet": [FLEET, FLEET]})


def test_a_spec_with_rules_survives_json():
    rules = Rules(rows=7, fleet=(4, 1), sonar=1, volley=1, touching=False)
    assert gym.make(EnvSpec.from_json(gym.make(MINI, rules=rules).spec.to_json())).rules == rules


@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_an_unknown_keyword_raises_what_python_would_and_what_salvo_does(kind):
    makers = gym.make, gym.make_vec, lambda _, **keywords: SalvoAECEnv(**keywords)
    for make in makers:
        with pytest.raises(kind, match="unexpected keyword argument 'frameskip'"):
            make(MINI, frameskip=2)
    with pytest.raises(kind, match="vector_kwargs"):
        gym.make_vec(MINI, vectorization_mode="sync", autoreset_mode="SameStep")


def is_numeric(value):
    if isinstance(value, dict):
        return all(map(is_numeric, value.values()))
    return np.asarray(value).dtype.kind in "biuf"


def test_without_events_every_face_has_a_numeric_info():
    env, both = gym.make(MINI, events=False), SalvoAECEnv("mini", events=False)
    envs = gym.make_vec(MINI, 2, events=False, autoreset_mode="SameStep", max_episode_steps=1)
    infos = [env.reset(seed=0)[1], env.step(0)[4], envs.reset(seed=0)[1], envs.step([0, 1])[4]]
    both.reset(seed=0), both.step(0)
    assert all(map(is_numeric, [*infos, both.infos]))
    assert infos[-1]["final_obs"].shape == envs.observation_space.shape
