"""Text in, text out."""

import warnings

import gymnasium as gym
import numpy as np
import pytest

from salvo_gym import Fire, Game, Ping, Reposition, Rules, decode_action
from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent, TextWrapper
from salvo_gym.play.commands import read_last_move, write_move
from salvo_gym.play.refusals import RefusedError
from tests.variants import house_rules, wander

B7 = Fire((1, 6))


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("B7", B7),
        ("I could fire at A1, but I will shoot B7, since B6 was a hit.", B7),
        ("Options: fire A1 or sonar C3.\n\n**B7**\nGood luck!", B7),
        ("Not fire A1. Final answer: b-7", B7),
        ("<think>fire A1?</think><answer>[B7]</answer>", B7),
        ("My move: \\boxed{B7}", B7),
        ("A1 is unlikely, so I prefer B7 here.", B7),
        ("**Move 3:** B7", B7),
        ("Move 3: B7 h", Reposition(2, (1, 6, "H"))),
        ("After firing at B6, I choose B7.", B7),
        ("Action: sonar\nCell: E5", Ping((4, 4))),
        ('{\n  "action": "ping",\n  "target": "E5"\n}', Ping((4, 4))),
        ("Action: fire\nTarget: B7", B7),
        ("**Sonar**\nCentre: E5", Ping((4, 4))),
        ("I'll skip the sonar. Target B7.", B7),
        ("I'll save the sonar.\n\n**Target:** B7", B7),
        ("Sonar: **E5**", Ping((4, 4))),
        ("I'm pinging around E5 to see its 3x3 window.", Ping((4, 4))),
        ("Time to move the patrol boat to J1 across, I think.", Reposition(4, (9, 0, "H"))),
        ("move sub F3 F5", Reposition(3, (5, 2, "H"))),
    ],
)
def test_the_last_move_of_a_reply_is_read(reply, move):
    assert read_last_move(Rules(), reply) == move


@pytest.mark.parametrize("reply", ["", "I resign.", "fire K11", "move carrier A1", "fire " * 9999])
def test_a_reply_without_a_whole_move_is_not_guessed_at(reply):
    with pytest.raises(RefusedError):
        read_last_move(Rules(), reply)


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
        steps = [env.step(reply) for reply in ("Hello!", "fire A1", "sonar B2", "?", "fire B2")]
    said = [observation.partition("\n\n")[0] for observation, *_ in steps]
    assert "couldn't be read" in said[0]
    assert "It counted as a shot at A1." in said[0]
    assert "already fired at A1.\nIt cost you a shot.\nYou wasted a shot." in said[1]
    assert "no sonar" in said[2]
    assert "Your last" not in said[4]
    assert (steps[-1][-1]["unreadable_replies"], steps[-1][-1]["illegal_moves"]) == (2, 2)
    assert env.reset()[1]["illegal_moves"] == 0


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


def test_evaluate_counts_an_agents_mistakes():
    agent = TextAgent(lambda _: "I would rather not.")
    result = evaluate(agent, "hard", rules="mini", games=2)
    assert result.wins == 0
    assert result.illegal_actions == agent.unreadable_replies > 0
