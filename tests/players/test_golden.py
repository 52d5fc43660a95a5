"""Seeds give these games for good: a change here needs new environment ids.

Before a release, `python -m tests.players.test_golden` rewrites the file.
"""

import hashlib
import json
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np

from salvo_gym import Game, Rules, make_agent
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.seeds import game_seeds
from tests.oracle import cells_of

GOLDEN = Path(__file__).with_name("golden_games.txt")
MATCHES = [
    ("hard", "medium", Rules.of("salvo"), 0),
    ("easy", "hard", Rules.of("classic"), 1),
    ("medium", "hunt-target", Rules.of("competition"), 2),
    ("random", "easy", Rules.of("mini"), 2**64 - 1),
    ("hard", "hard", Rules(9, 15, sonar=3, volley=True, sunk_report="flag"), 4),
]
MARKS = {"miss": "", "hit": "x", "sunk": "X"}
LEGEND = "B7 misses, B7x hits, B7X sinks. ?B7:2 is a ping that finds two cells. a>B7H moves ship a."


def drawn(rules, fleet):
    grid = np.full((rules.rows, rules.cols), ".")
    for letter, placement, length in zip("abcde", fleet, rules.fleet, strict=False):
        for cell in cells_of(placement, length):
            grid[cell] = letter
    return [" ".join(row) for row in grid]


def in_short(event):
    if event["move"] == "reposition":
        return f"{'abcde'[event['ship']]}>{cell_name(event['to'])}{event['to'][2]}"
    if event["move"] == "sonar":
        return f"?{cell_name(event['cell'])}:{len(event['found'])}"
    return cell_name(event["cell"]) + MARKS[event["result"]]


def one_game(names, rules, seed):
    game, agents = Game(rules, seed), [make_agent(name) for name in names]
    yield f"Seed {seed}: player {game.player} starts."
    yield from map("    ".join, zip(*(drawn(rules, fleet) for fleet in game.fleets), strict=True))
    while game.player is not None:
        game.play(agents[game.player].act(game.view(game.player)))
    for player in (0, 1):
        moves = " ".join(in_short(event) for event in game.events if event["player"] == player)
        yield textwrap.fill(f"{player}: {moves}", 100, subsequent_indent="   ")
    yield f"Player {game.winner} wins."


def many_games(names, rules):
    """A digest of what a vector environment returns, over several games in each slot."""
    envs = gym.make_vec("Salvo-v0", 32, rules=rules, opponent=names[1])
    envs.reset(seed=game_seeds(0, 32))
    agent, digest = make_agent(names[0]), hashlib.sha256()
    for _ in range(200):
        observations, rewards, *_, info = envs.step(agent.act_batch(envs.views()))
        for array in (observations, info["action_mask"], rewards.astype(np.int8)):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def transcript():
    lines = [LEGEND]
    for *names, rules, seed in MATCHES:
        lines += ["", " against ".join(names), json.dumps(rules.to_json())]
        lines += [*one_game(names, rules, seed), f"6,400 more steps: {many_games(names, rules)}"]
    return "\n".join(lines) + "\n"


def test_the_golden_games():
    assert transcript() == GOLDEN.read_text()


if __name__ == "__main__":
    GOLDEN.write_text(transcript())
