"""A bot in any language, as an agent. docs/bots.md has the protocol. This is not a sandbox."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from salvo_gym.agents.external.process import BotProcess
from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, encode_action
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.transport import disguised
from salvo_gym.engine.view import View

PROTOCOL = 1
MAX_HANGS = 3  # In a row. Then it isn't waited for again in this match.


class ExternalBot:
    """Runs a program for each match. Any failure stops it, and raises `ChildProcessError`.

    Args:
        command: The program and its arguments, quoted as for a shell, though none is run.
        timeout: The seconds that it may take over any one reply.
        cpu_limit: The CPU seconds that it and its children may use in a game.
    """

    def __init__(self, command: str, timeout: float = 10.0, cpu_limit: float | None = None) -> None:
        self._arguments = _split(command)
        self._timeout = timeout
        self.cpu_limit = cpu_limit
        self._process: BotProcess | None = None
        self._hangs = 0
        self._stream: int | None = None  # Of the game that the bot is following.
        self._told: list[Event] = []  # The events of that game that it has been sent.

    def start_match(self, rules: Rules) -> None:
        self.end_match()

    def place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        self._stream = None  # A new game begins, even if it has the last one's seed.
        with self._talking(rules):
            fleet = self._ask("place", seed=_disguise(seed)).get("fleet")
            return None if fleet is None else check_fleet(rules, fleet)

    def act(self, view: View) -> int:
        if view.placing:  # It was asked to `place`, and took the seeded fleet.
            return view.seeded_placing
        if view.events == self._told:  # Its last move was undone, so it hears the game anew.
            self._stream = None
        with self._talking(view.rules):
            reply = self._ask(
                "turn",
                events=self._news(view),
                shots_left=view.shots_left,
                pings_left=view.pings_left,
                reposition_left=view.reposition_left,
            )
            return encode_action(view.rules, _move(reply))

    def end_game(self, view: View) -> None:
        if self._process:  # Otherwise it failed in this game.
            # A game that the rules didn't end was forfeited, and so by the other player.
            winner = view.player if view.winner is None else view.winner
            with self._talking(view.rules):
                self._ask("end", events=self._news(view), winner=winner)
            self._stream = None
            self._hangs = 0
            self._process.start_clock(self.cpu_limit)

    def end_match(self) -> None:
        if self._process:
            self._process.close()
        self._process = None
        self._hangs = 0

    @contextmanager
    def _talking(self, rules: Rules) -> Iterator[None]:
        """Have the program running for the block, and stop it if anything goes wrong."""
        if self._hangs >= MAX_HANGS:
            raise ChildProcessError(f"The bot failed. It hung in {MAX_HANGS} games in a row.")
        try:
            if not self._process:
                self._process = BotProcess(self._arguments)
                self._stream = None
                self._ask("match", protocol=PROTOCOL, rules=asdict(rules))
                self._process.start_clock(self.cpu_limit)
            yield
        except BaseException as error:
            process = self._process
            self._process = None
            if process:
                process.kill()
            if isinstance(error, TimeoutError):
                self._hangs += 1
            if isinstance(error, ValueError | OSError):
                failure = ChildProcessError(f"The bot failed. {error}")
                if process and process.last_errors:  # Its stack trace, if it left one.
                    failure.add_note(process.last_errors)
                raise failure from error
            raise

    def _ask(self, kind: str, **fields: Any) -> dict[str, Any]:
        assert self._process
        return self._process.ask({"type": kind, **fields}, self._timeout)

    def _news(self, view: View) -> list[Event]:
        """The events that the bot hasn't heard. A game that it isn't following is begun first."""
        goes_on_from_told = view.events[: len(self._told)] == self._told
        if view.stream != self._stream or not goes_on_from_told:
            self._ask(
                "game", player=view.player, fleet=view.opening_fleet, seed=_disguise(view.stream)
            )
            self._stream = view.stream
            self._told = []
        news = view.events[len(self._told) :]
        self._told = view.events
        return news


def _split(command: str) -> list[str]:
    if os.name != "posix":
        raise ValueError("External bots need Linux or macOS.")
    try:
        arguments = shlex.split(command)
    except ValueError as error:
        raise ValueError(f"Can't read the bot's command {command!r}: {error}.") from error
    if not arguments:
        raise ValueError("A bot needs a command, as in 'cmd:python bot.py'.")
    if not shutil.which(arguments[0]):
        raise ValueError(f"The bot's program {arguments[0]!r} wasn't found, or isn't executable.")
    return arguments


def _disguise(seed: int) -> int:
    """A seed for the bot that doesn't reveal the game's. Its 31 bits fit every language's int."""
    return disguised(seed) >> 33


def _move(reply: dict[str, Any]) -> Move:
    match str(reply.get("move")).lower(), reply:
        case "fire", {"cell": cell}:
            return Fire(cell)
        case "sonar", {"cell": cell}:
            return Ping(cell)
        case "reposition", {"ship": ship, "to": to}:
            return Reposition(ship, to)
    raise ValueError(f"Its reply {json.dumps(reply):.80} is not a shot, a ping or a reposition.")
