"""The Gymnasium environments keep the contract."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_env_for_sb3

from salvo_gym import Game, Rules, SalvoAI, encode_action, random_fleet
from salvo_gym.engine.actions import Fire, Ping, Reposition
from salvo_gym.engine.fleet_styles import FLEET_STYLES
from tests.oracle import Oracle
from tests.variants import InPython, every_option, house_rules, masked_steps, wander

IDS = {
    "Salvo-v0": 1200,
    "SalvoPlacement-v0": 1200,
    "SalvoClassic-v0": 100,
    "SalvoMini-v0": 288,
    "SalvoSolo-v0": 100,
}
MINI_FLEET = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")


def action_of(rules, event):
    if event["move"] == "reposition":
        return encode_action(rules, Reposition(event["ship"], event["to"]))
    return encode_action(rules, {"fire": Fire, "sonar": Ping}[event["move"]](event["cell"]))


@pytest.mark.filterwarnings("ignore::UserWarning:stable_baselines3")  # It suspects an image.
@pytest.mark.parametrize(("env_id", "actions"), IDS.items())
def test_both_checkers_pass(env_id, actions):
    env = gym.make(env_id).unwrapped
    assert env.action_space == gym.spaces.Discrete(actions)
    check_env(env)
    check_env_for_sb3(env)


@pytest.mark.filterwarnings("ignore::UserWarning:stable_baselines3")
def test_both_checkers_pass_under_house_rules():
    for rules in [Rules.of("sea-battle"), *house_rules("strip", mixes=4)]:
        check_env(gym.make("Salvo-v0", rules=rules), skip_render_check=True)
        check_env_for_sb3(gym.make("Salvo-v0", rules=rules))


@pytest.mark.parametrize("board", ["tall", "mini"])
def test_each_step_is_what_the_oracle_shows_the_agent(board):
    for seed, rules in enumerate(every_option(board)):
        env, rng = gym.make("Salvo-v0", rules=rules).unwrapped, np.random.default_rng(seed)
        dealt = Game(rules, seed)
        oracle, told = Oracle(rules, dealt.fleets, dealt.player), 0
        observation, info = env.reset(seed=seed)
        reward, terminated = 0, False
        while True:
            for event in env.game().events[len(oracle.events) :]:
                oracle.play(action_of(rules, event))
            assert np.array_equal(observation, oracle.observation(0, env.channel_names))
            assert np.array_equal(info["action_mask"], oracle.mask(0))
            assert json.loads(json.dumps(info["events"])) == oracle.events_seen_by(0)[told:]
            assert reward == {None: 0, 0: 1, 1: -1}[oracle.winner]
            assert terminated == (oracle.winner is not None)
            if terminated:
                break
            told, action = len(oracle.events), wander(rules, info["action_mask"], rng)
            observation, reward, terminated, truncated, info = env.step(action)
            assert info["illegal_action"] is (oracle.play(action)["move"] == "pass")
            assert truncated is False


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_the_game_alone(env_id, duplicate):
    env = gym.make(env_id)
    env.reset(seed=3)
    for action in range(4):
        env.step(action)
    twin = duplicate(env)
    first, second = (
        [each.step(4), each.step(5), each.reset(), each.step(0)] for each in (env, twin)
    )
    assert data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("options", [{}, {"volley": True, "sunk_report": "flag"}])
def test_an_opponent_in_python_gives_the_games_of_a_compiled_one(options):
    compiled = gym.make("Salvo-v0", opponent="hard", **options)
    in_python = gym.make("Salvo-v0", opponent=InPython("hard"), **options)
    for seed in range(4):
        games = [list(masked_steps(env, seed)) for env in (compiled, in_python)]
        assert data_equivalence(*games, exact=True)


def test_the_default_opponent_is_medium():
    envs = gym.make("Salvo-v0"), gym.make("Salvo-v0", opponent=SalvoAI("medium"))
    assert data_equivalence(*(list(masked_steps(env, 0)) for env in envs))


def test_an_unseeded_reset_follows_from_the_last_seed_alone():
    played, idle = gym.make("Salvo-v0").unwrapped, gym.make("SalvoSolo-v0").unwrapped
    list(masked_steps(played, 2**64 - 1))
    played.np_random.random()
    idle.reset(seed=2**64 - 1)
    played.reset(), idle.reset()
    assert played.game().seed == idle.game().seed != 2**64 - 1
    assert played.game().fleets == idle.game().fleets


def test_without_any_seed_games_differ():
    envs = [gym.make("Salvo-v0").unwrapped for _ in range(3)]
    for env in envs:
        env.reset()
    assert len({env.game().seed for env in envs}) == 3


def test_reset_options_fix_the_fleets_and_the_starter():
    env = gym.make("SalvoMini-v0").unwrapped
    for seed in range(4):
        dealt = Game("mini", seed).fleets
        _, info = env.reset(seed=seed, options={"fleet": MINI_FLEET, "first": "agent"})
        assert (env.game().fleets, info["events"]) == ((MINI_FLEET, dealt[1]), [])
        _, info = env.reset(seed=seed, options={"enemy_fleet": MINI_FLEET, "first": "opponent"})
        assert env.game().fleets == (dealt[0], MINI_FLEET)
        assert [event["player"] for event in info["events"]] == [1]


def test_an_opponent_places_its_fleet_and_follows_the_match():
    calls = []

    class Learner(InPython):
        def place_fleet(self, rules, seed):
            return MINI_FLEET

        def start_match(self, rules):
            calls.append("start")

        def end_game(self, view):
            calls.append((view.player, view.own_waters.ships_left * view.enemy_waters.ships_left))

        def end_match(self):
            calls.append("end")

    env = gym.make("SalvoMini-v0", opponent=Learner("random")).unwrapped
    list(masked_steps(env, 0))
    assert env.game().fleets[1] == MINI_FLEET
    other = random_fleet(env.rules, 5)
    env.reset(options={"enemy_fleet": other})
    assert env.game().fleets[1] == other
    env.close(), env.close()
    assert calls == ["start", (1, 0), "end"]


def test_fleet_styles_choose_each_side_apart():
    env = gym.make("SalvoMini-v0", fleet_style=lambda rules, seed: MINI_FLEET).unwrapped
    env.reset(seed=1)
    assert env.game().fleets == (MINI_FLEET, Game("mini", 1).fleets[1])
    for style in FLEET_STYLES:
        env = gym.make("SalvoSolo-v0", enemy_fleet_style=style).unwrapped
        fleets = []
        for seed in (1, 2, 1):
            env.reset(seed=seed)
            fleets.append(env.game().fleets[1])
        assert fleets[0] == fleets[2] != fleets[1]


def test_solo_costs_one_a_turn_and_keeps_the_planes_of_a_duel():
    solo, duel = gym.make("SalvoSolo-v0", rules="salvo"), gym.make("Salvo-v0")
    assert (solo.observation_space, solo.action_space) == (
        duel.observation_space,
        duel.action_space,
    )
    steps = list(masked_steps(solo, 0))
    for _, reward, _, truncated, info in steps:
        assert (reward, truncated) == (-1, False)
        assert [event["player"] for event in info["events"]] == [0]
        assert not info["action_mask"][200:].any()
    assert solo.unwrapped.view().turns == len(steps)


def test_on_illegal_raise_leaves_the_game_as_it_was():
    env = gym.make("Salvo-v0", on_illegal="raise").unwrapped
    env.reset(seed=0)
    env.step(7)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=r"Action 7, Fire\(cell=\(0, 7\)\), is illegal"):
        env.step(7)
    assert data_equivalence(env.step(8), twin.step(8))


@pytest.mark.parametrize("action", [-1, 1200, 2**70, 1.0, True, "3", None, [3], np.array([3])])
def test_an_action_outside_the_space_raises_and_changes_nothing(action):
    env = gym.make("Salvo-v0").unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match="from 0 to 1199"):
        env.step(action)
    assert data_equivalence(env.step(0), twin.step(0))


def test_stepping_needs_a_game_in_progress():
    env = gym.make("SalvoMini-v0").unwrapped
    for call in (lambda: env.step(0), env.action_masks, env.game):
        with pytest.raises(ResetNeeded):
            call()
    *_, info = list(masked_steps(env, 0))[-1]
    assert np.flatnonzero(info["action_mask"]).tolist() == [0]
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_an_opponent_that_leaves_the_action_space_ends_the_game():
    class Wild:
        def act(self, view):
            return 10**6

    env = gym.make("Salvo-v0", opponent=Wild())
    env.reset(seed=0, options={"first": "agent"})
    with pytest.raises(ValueError, match="not 1000000"):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(1)


def test_options_go_on_top_of_rules():
    env = gym.make("SalvoClassic-v0", rules=Rules(rows=7), sonar=2)
    assert env.unwrapped.rules == Rules(rows=7, sonar=2)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        ("Salvo-v0", {"oponent": "hard"}, "Did you mean 'opponent'"),
        ("Salvo-v0", {"opponent": "hrad"}, "Did you mean 'hard'"),
        ("Salvo-v0", {"opponent": None}, "not an agent"),
        ("Salvo-v0", {"rules": "clasic"}, "Did you mean 'classic'"),
        ("Salvo-v0", {"rows": 3, "cols": 3}, "doesn't fit"),
        ("Salvo-v0", {"on_illegal": "ignore"}, "Unknown on_illegal"),
        ("Salvo-v0", {"fleet_style": "edge"}, "Did you mean 'edges'"),
        ("SalvoSolo-v0", {"volley": True}, "no volley"),
        ("SalvoSolo-v0", {"opponent": "hard"}, "no opponent"),
        ("SalvoSolo-v0", {"first": "agent"}, "no opponent"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_bad_keywords_are_refused(make, env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        make(env_id, **keywords)


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("Salvo-v0", {"seed": -1}, "A seed must be"),
        ("Salvo-v0", {"seed": 2**64}, "A seed must be"),
        ("Salvo-v0", {"options": {"enemy": []}}, "Did you mean 'enemy_fleet'"),
        ("Salvo-v0", {"options": {"fleet": MINI_FLEET}}, "must list 5 placements"),
        ("Salvo-v0", {"options": {"first": 0}}, "Choose from: agent, opponent"),
        ("SalvoSolo-v0", {"options": {"first": "agent"}}, "no opponent"),
    ],
)
def test_a_refused_reset_leaves_the_game_as_it_was(env_id, arguments, message):
    env = gym.make(env_id).unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=message):
        env.reset(**arguments)
    assert data_equivalence([env.step(0), env.reset()], [twin.step(0), twin.reset()])
