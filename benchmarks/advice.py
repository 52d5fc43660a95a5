"""Follow `salvo advise` against fleets that it can't see, beside `salvo evaluate --solo`."""

import argparse
import io
import re
import time
from contextlib import redirect_stdout
from unittest.mock import patch

import numpy as np

from salvo_gym import Game
from salvo_gym.arena import evaluate
from salvo_gym.cli.advise import advise
from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.play.commands import read_command


class Follower:
    """A person who reads the screen, makes the move in `game`, and types what came of it."""

    def __init__(self, game):
        self.game = game
        self.screen = io.StringIO()
        self.waits = []  # CPU seconds from each typed line to the next prompt.
        self.questions = 0  # How often it was asked which cells sank.
        self._typed_at = time.process_time()
        self._event = {}

    def type(self, _prompt):
        self.waits.append(time.process_time() - self._typed_at)
        _, _, last_screen = self.screen.getvalue().rpartition("SALVO")
        line = self._answer(last_screen)
        self._typed_at = time.process_time()
        return line

    def _answer(self, screen):
        if "Which cells sank?" in screen:
            self.questions += 1
            return " ".join(map(cell_name, self._event["cells"]))
        if self.game.player is None:
            assert "The fleet is sunk" in screen, screen
            return "quit"
        advice = re.search(r"Best move: (\w+ \w+)", screen)[1]
        self.game.play(read_command(self.game.rules, advice))
        event = self.game.view(0).events[-1]
        self._event = event
        assert event["move"] != "pass", screen
        if event["move"] == "sonar":
            return f"found {' '.join(map(cell_name, event['found'])) or 'none'}"
        name = self.game.rules.ship_names[event["ship"]] if "ship" in event else ""
        return f"{event['result']} {name}"


def follow(rules, agent, seed):
    follower = Follower(Game(rules, seed, solo=True))
    with redirect_stdout(follower.screen), patch("builtins.input", follower.type):
        advise(agent=agent, rules=rules, seed=0)
    return follower


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="posterior")
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    agent = arguments.agent
    games = arguments.games

    print("| rules | following the advice | `evaluate --solo` | questions | mean wait | longest |")
    print("|---|--:|--:|--:|--:|--:|")
    for rules in ("classic", "competition", "salvo", "sea-battle"):
        follow(rules, agent, 0)  # It loads the compiled code.
        followers = [follow(rules, agent, int(seed)) for seed in game_seeds(0, games)]
        turns = np.array([follower.game.view(0).turns for follower in followers])
        waits = 1000 * np.concatenate([follower.waits for follower in followers])
        solo = evaluate(agent, solo=True, rules=rules, games=games)
        print(
            f"| `{rules}` | {turns.mean():.1f} ± {1.96 * turns.std(ddof=1) / games**0.5:.1f} "
            f"| {solo.mean_turns:.1f} ± {1.96 * solo.mean_turns_se:.1f} "
            f"| {sum(follower.questions for follower in followers)} "
            f"| {waits.mean():.0f} ms | {waits.max():.0f} ms |",
            flush=True,
        )


if __name__ == "__main__":
    main()
