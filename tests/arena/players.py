"""Agents with one quirk each. Tests name them as `module:attribute`, so workers can load them."""

import os
import signal
import sys

from salvo_gym import SalvoAI


def named(agent_class):
    return f"{__name__}:{agent_class.__name__}"


def submission(line="pass"):
    """A student's file, which runs `line` as its third, and then plays as `Sweeper` does."""
    body = [line, "return int(view.action_mask.argmax())"]
    return "\n        ".join(["class Agent:\n    def act(self, view):", *body]) + "\n"


class Sweeper:
    """Fires at the first legal cell."""

    def act(self, view):
        return int(view.action_mask.argmax())


class Stubborn:
    """Always fires at A1."""

    def act(self, view):
        return 0


class Chatty(Sweeper):
    def act(self, view):
        print("thinking")
        return super().act(view)


class Learner(Sweeper):
    """Its play depends on how many games it has seen, and it logs its hooks."""

    def __init__(self):
        self.calls = []

    def start_match(self, rules):
        self.calls.append("start")

    def place_fleet(self, rules, seed):
        self.calls.append("place")
        return [(row, 0, "H") for row in range(len(rules.fleet))]

    def act(self, view):
        legal = view.action_mask[: view.rules.cells].nonzero()[0]
        return int(legal[len(self.calls) % len(legal)])

    def end_game(self, view):
        self.calls.append("game")

    def end_match(self):
        self.calls.append("end")


class Crasher(Sweeper):
    def act(self, view):
        if view.turns == 2:
            raise RuntimeError("[bold]boom\x1b[0m")
        return super().act(view)


class Quitter:
    def act(self, view):
        sys.exit(3)


class OffTheBoard:
    def act(self, view):
        return -1


class Overlapper(Sweeper):
    def place_fleet(self, rules, seed):
        return [(0, 0, "H")] * len(rules.fleet)


class Unready(Sweeper):
    def start_match(self, rules):
        raise RuntimeError("not today")


class Moody(SalvoAI):
    """Plays in batches, and fails on a batch that holds a game with an even stream."""

    def act_batch(self, views):
        if (views.streams % 2 == 0).any():
            raise RuntimeError("even")
        return super().act_batch(views)


class Impatient(Sweeper):
    """Presses Ctrl-C in its sixth match."""

    matches = 0

    def start_match(self, rules):
        self.matches += 1
        if self.matches == 6:
            raise KeyboardInterrupt


class Assassin(SalvoAI):
    """Kills the process that runs it, if that has `ASSASSIN` in its environment."""

    def start_match(self, rules):
        if "ASSASSIN" in os.environ:
            os.kill(os.getpid(), signal.SIGKILL)
