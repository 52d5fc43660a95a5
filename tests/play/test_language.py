"""Text in, text out: the environment, the agent, and many calls at once."""

import asyncio
import json
import random
import threading
import warnings

import gymnasium as gym
import numpy as np
import pytest

from salvo_gym import Game, Games, decode_action
from salvo_gym.arena import evaluate, read_records
from salvo_gym.envs import SalvoAECEnv
from salvo_gym.play import TextAgent, TextWrapper
from salvo_gym.play.commands import write_move
from salvo_gym.players.agent import suggested_move
from tests.play.models import erratic
from tests.variants import house_rules, wander


def test_text_plays_the_same_game_as_numbers_under_every_house_rule():
    for seed, rules in enumerate(house_rules("strip", mixes=3)):
        plain, text = gym.make("Salvo-v0", rules=rules), gym.make("Salvo-v0", rules=rules)
        text, rng = TextWrapper(text), np.random.default_rng(seed)
        (_, info), (observation, _) = plain.reset(seed=seed), text.reset(seed=seed)
        assert observation.startswith("You are playing Battleship")
        is_over = False
        while not is_over:
            action = wander(rules, info["action_mask"], rng, illegal=0)
            _, reward, is_over, _, info = plain.step(action)
            reply = f"Hmm. I {write_move(rules, decode_action(rules, action))}."
            observation, *outcome, told = text.step(reply)
            assert (outcome, told["events"]) == ([reward, is_over, False], info["events"])
            assert observation in text.observation_space
        assert observation.endswith("You win." if reward > 0 else "The enemy wins.")


def test_mistakes_are_counted_and_explained_once():
    env = TextWrapper(gym.make("SalvoClassic-v0"))
    env.reset(seed=0)
    with warnings.catch_warnings(action="error"):
        steps = [env.step(reply) for reply in ("Hello!", "fire A1", "A1", "sonar B2", None, "B2")]
    said = [observation.partition("\n\n")[0] for observation, *_ in steps]
    assert "couldn't be read" in said[0]
    assert steps[0][-1]["events"][0] == {"player": 0, "move": "pass"}
    assert "Your last" not in said[1]
    assert "already fired at A1.\nIt cost you a shot.\nYou wasted a shot." in said[2]
    assert "no sonar" in said[3]
    assert "Your last" not in said[5]
    assert (steps[-1][-1]["unreadable_replies"], steps[-1][-1]["illegal_moves"]) == (2, 2)
    assert env.reset()[1]["illegal_moves"] == 0


@pytest.mark.filterwarnings("ignore:An illegal action")
def test_a_mistake_where_every_action_is_legal_is_a_pass_wherever_the_agent_plays():
    agent = TextAgent(lambda _prompt: "Hello!")
    env = gym.make("SalvoClassic-v0")
    env.reset(seed=0)
    assert env.action_masks().all()
    with pytest.raises(ValueError, match="no move to suggest"):
        suggested_move(agent, env.view())
    action = agent.act(env.view())
    assert env.step(np.int64(action))[-1]["events"][0] == {"player": 0, "move": "pass"}

    envs = gym.make_vec("SalvoClassic-v0", 2)
    envs.reset(seed=0)
    assert envs.step([0, action])[-1]["illegal_action"].tolist() == [False, True]

    seats = SalvoAECEnv("classic")
    seats.reset(seed=0, options={"first": "player_0"})
    seats.step(action)
    assert seats.infos["player_0"]["illegal_action"]

    for strict in (
        gym.make("SalvoClassic-v0", on_illegal="raise"),
        SalvoAECEnv("classic", on_illegal="raise"),
    ):
        strict.reset(seed=0)
        with pytest.raises(ValueError, match="A pass is illegal"):
            strict.step(action)


def test_a_parser_and_its_instruction_replace_the_usual_ones():
    def parser(reply):
        if not reply.startswith("{"):
            raise ValueError("That isn\u2019t JSON.")
        return "{action} {cell}".format(**json.loads(reply))

    env = TextWrapper(gym.make("SalvoMini-v0"), parser=parser, instruction="Answer in JSON.")
    first, _ = env.reset(seed=0)
    assert "Answer in JSON." in first
    assert "Move:" not in first
    assert env.step('{"cell": "E5", "action": "sonar"}')[-1]["events"][0]["move"] == "sonar"
    observation = env.step("Move: fire B2")[0]
    assert "t JSON." in observation
    assert observation in env.observation_space


def test_the_async_vector_gives_text_or_names_the_cure():
    def make(**keywords):
        return gym.make_vec("salvo_gym:SalvoMini-v0", 2, "async", keywords, [TextWrapper])

    with pytest.raises(ValueError, match="shared_memory=False"):
        make()
    envs = make(shared_memory=False)
    try:
        assert envs.reset(seed=0)[0][1].startswith("You are playing")
        assert "You pinged C3" in envs.step(("?", "sonar C3"))[0][1]
    finally:
        envs.close()


def test_the_text_keeps_the_enemys_fleet_secret():
    def opening(enemy_fleet):
        env = TextWrapper(gym.make("SalvoMini-v0", reveal=True))
        return env.reset(seed=0, options={"enemy_fleet": enemy_fleet, "first": "agent"})[0]

    assert opening(Game("mini", 1).fleets[0]) == opening(Game("mini", 2).fleets[0])


def test_an_agent_hears_of_its_mistake_in_that_game_alone():
    prompts = []
    agent = TextAgent(lambda prompt: prompts.append(prompt) or "fire A1")
    games = [Game("mini", seed, solo=True) for seed in (0, 1)]
    for game in (games[0], games[0], games[1], games[0]):
        game.play(agent.act(game.view(0)))
    assert ["already fired at A1" in prompt for prompt in prompts] == [False, False, False, True]
    assert all(prompt.startswith("You are playing") for prompt in prompts)


def test_a_mistake_is_explained_and_may_be_put_right():
    prompts = []
    replies = iter([None, "sonar B2", "fire B2", "fire B2", "?", "?"])
    agent = TextAgent(lambda prompt: prompts.append(prompt) or next(replies), retries=2)
    game = Game("classic", solo=True)
    assert game.play(agent.act(game.view(0)))["cell"] == [1, 1]
    assert prompts[1].startswith(prompts[0])
    assert "couldn't be read" in prompts[1]
    assert "no sonar" in prompts[2]
    assert game.play(agent.act(game.view(0)))["move"] == "pass"
    assert "Your last" not in prompts[3]
    assert (len(prompts), agent.unreadable_replies, agent.illegal_moves) == (6, 3, 2)


def test_an_unreadable_first_reply_is_a_pass_that_a_record_replays(tmp_path):
    agent = TextAgent(lambda _: None)
    result = evaluate(agent, solo=True, rules="3x4", games=1, record=tmp_path / "games")
    [record] = read_records(tmp_path / "games")
    assert record.events == [{"player": 0, "move": "pass"}] * 12
    assert result.illegal_actions == result.replies.unreadable_replies == 12


def test_the_result_counts_each_seats_calls_and_mistakes_apart():
    calls = []
    agent = TextAgent(lambda prompt: calls.append(prompt) or erratic(prompt), retries=1, model="m")
    evaluate(agent, "easy", rules="3x4", games=1)
    calls.clear()
    result = evaluate(agent, agent, rules="3x4", games=3)
    own, other = result.replies, result.opponent_replies
    assert own.calls + other.calls == len(calls)
    assert own.retries + other.retries == sum("Try again" in prompt for prompt in calls)
    assert own.calls - own.retries == round(result.mean_turns * result.games)
    assert min(own.unreadable_replies, own.illegal_moves) > 0
    assert own.unreadable_replies + own.illegal_moves == own.retries + result.illegal_actions
    assert f"Calls to m: {own.calls}\n  Retries (up to 1 a move): {own.retries}" in str(result)
    assert "replies" not in evaluate("easy", rules="3x4", games=1).to_json()


def test_the_command_prints_the_counts(salvo, monkeypatch):
    monkeypatch.setattr("salvo_gym.silent", TextAgent(lambda _: "", retries=1), raising=False)
    command = "evaluate", "salvo_gym:silent", "--solo", "--rules", "3x4", "--games", 1
    assert "Unreadable replies: 24" in salvo(*command)[1]
    document, _ = json.JSONDecoder().raw_decode(salvo(*command, "--json")[1])
    assert document["replies"] == {
        "model": None,
        "retry_limit": 1,
        "calls": 24,
        "retries": 12,
        "unreadable_replies": 24,
        "illegal_moves": 0,
    }


def test_the_games_depend_neither_on_the_limit_nor_on_the_order_of_replies(tmp_path):
    loops = set()

    async def unhurried(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.sleep(random.random() / 500)
        return erratic(prompt)

    def play(respond, concurrency):
        agent = TextAgent(respond, retries=1, concurrency=concurrency)
        path = tmp_path / "games"
        result = evaluate(agent, "easy", rules="3x4", games=5, record=path, overwrite=True)
        return result, path.read_text()

    async def as_in_a_notebook():
        return play(lambda prompt: unhurried(prompt), 1)

    serial = play(erratic, 1)
    assert play(erratic, 3) == play(unhurried, 8) == asyncio.run(as_in_a_notebook()) == serial
    assert len(loops) == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_the_calls_in_flight_reach_the_limit_and_never_pass_it(is_async):
    three_at_once = threading.Barrier(3, timeout=30)
    in_flight = []
    most = []

    def plain(prompt):
        in_flight.append(prompt)
        three_at_once.wait()
        most.append(len(in_flight))
        in_flight.pop()
        return "A1"

    async def in_a_coroutine(prompt):
        return await asyncio.to_thread(plain, prompt)

    agent = TextAgent(in_a_coroutine if is_async else plain, concurrency=3)
    agent.act_batch(Games("3x4", 9, solo=True).views())
    assert max(most) == 3


@pytest.mark.parametrize("error", [OSError("refused"), KeyboardInterrupt()], ids=repr)
def test_an_error_in_a_coroutine_reaches_the_caller_and_stops_the_calls(error):
    calls = []

    async def failing(prompt):
        calls.append(prompt)
        raise error

    with pytest.raises(type(error)):
        evaluate(TextAgent(failing, concurrency=2), solo=True, rules="3x4", games=20)
    assert len(calls) <= 2


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"retries": -1}, "retries must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"parser": "json"}, "parser must be"),
        ({"model": object()}, "model must be"),
        ({"transcript": "calls.jsonl"}, "needs model=NAME"),
    ],
)
def test_bad_options_are_refused_by_name(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        TextAgent(erratic, **keywords)
