"""Play by text, as a language model does. Put a call of your own model in place of `respond`."""

import re

import gymnasium as gym

from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent, TextWrapper


def respond(prompt):
    """A scripted stand-in: it reads the enemy's board, and fires beside a hit if there is one."""
    board = prompt.rpartition("Enemy waters")[2]
    marks = {
        (ord(row), col): mark
        for row, line in re.findall(r"^([A-Z]) (.+)$", board, re.MULTILINE)
        for col, mark in enumerate(line[1::3], 1)
    }

    def promise(cell):
        row, col = cell
        beside = [(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)]
        return any(marks.get(other) in ("X", "x") for other in beside), (row + col) % 2

    row, col = max((cell for cell, mark in marks.items() if mark == "."), key=promise)
    return f"Let me think. That cell looks best, so I will fire at {chr(row)}{col}."


env = TextWrapper(gym.make("salvo_gym:SalvoClassic-v0", opponent="easy"))
observation, info = env.reset(seed=0)
print(observation)
terminated = False
while not terminated:
    observation, reward, terminated, truncated, info = env.step(respond(observation))
print(observation)

print(evaluate(TextAgent(respond), "easy", rules="classic", games=20))
