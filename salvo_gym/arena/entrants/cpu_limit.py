"""A Python agent under a CPU limit. As a bot does, it plays in a process of its own.

There its threads and children are charged to it and to nobody else, and it can always be stopped.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property, partial
from numbers import Real
from typing import TypeAlias, TypeVar, cast

from salvo_gym.agents.external.agent import MAX_HANGS
from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.arena.workers.packing import pack
from salvo_gym.arena.workers.process import RemoteFunction
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.players.agent import Agent, call_hook, choose_actions
from salvo_gym.players.placing import choose_fleets
from salvo_gym.players.registry import make_agent
from salvo_gym.players.runner import Runner
from salvo_gym.processes import POLL_SECONDS
from salvo_gym.tracebacks import reason_of, traceback_of

Result = TypeVar("Result")
_Reply: TypeAlias = tuple[object, bytearray]  # A result or a failure, and what was printed.

MAX_CPU_LIMIT = 86_400
SET_UP_SECONDS = 60.0  # Of CPU, to load the agent and warm it up, and again for `start_match`.
PATIENCE_SECONDS = 60.0  # On the wall clock, for one call, on top of ten times the CPU allowed.


class TimedAgent:
    """Raises `ChildProcessError` when the agent fails, or runs out of time.

    Args:
        agent: The agent as it is here, where it doesn't play.
        load: Makes it again, in the other process.
        cpu_limit: Its CPU seconds for each game.
    """

    def __init__(self, agent: Agent, load: Callable[[], Agent], cpu_limit: float) -> None:
        self.agent = agent
        self._packed_seat = pack(_Seat(load))
        self._cpu_limit = cpu_limit
        self._remote: RemoteFunction[Callable[[_Seat], object], _Reply] | None = None
        self._waiter = ThreadPoolExecutor(1)
        self._can_warm_up = True
        self._hangs = 0

    def start_match(self, rules: Rules) -> None:
        self._start(rules)

    def place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        return self._ask(rules, partial(_Seat.place_fleet, rules=rules, seed=seed))

    def act(self, view: View) -> int:
        return self._ask(view.rules, partial(_Seat.act, view=view))

    def end_game(self, view: View) -> None:
        if remote := self._remote:  # Otherwise it was stopped in this game.
            try:
                self._ask(view.rules, partial(_Seat.end_game, view=view))
            finally:
                remote.process.start_clock(self._cpu_limit)
            self._hangs = 0

    def end_match(self) -> None:
        if remote := self._remote:
            try:
                self._call(_Seat.end_match, self._cpu_limit)
                remote.process.close()
            finally:
                self._stop()

    def _ask(self, rules: Rules, request: Callable[["_Seat"], Result]) -> Result:
        if not self._remote:
            self._start(rules)
        return self._call(request, self._cpu_limit)

    def _start(self, rules: Rules) -> None:
        if self._hangs >= MAX_HANGS:
            raise ChildProcessError(f"It hung in {MAX_HANGS} games in a row.")
        if self._can_warm_up:
            with suppress(ChildProcessError):
                self._set_up(partial(_Seat.warm_up, rules=rules))
            self._can_warm_up = self._remote is not None
        try:
            self._set_up(partial(_Seat.start_match, rules=rules))
        except BaseException:
            self._stop()
            raise

    def _set_up(self, request: Callable[["_Seat"], None]) -> None:
        """Make a call that is off the game's clock."""
        remote = self._remote or RemoteFunction(self._packed_seat, adopts_orphans=True)
        self._remote = remote
        remote.process.start_clock(SET_UP_SECONDS)
        self._call(request, SET_UP_SECONDS)
        remote.process.start_clock(self._cpu_limit)

    def _call(self, request: Callable[["_Seat"], Result], cpu_seconds: float) -> Result:
        assert self._remote
        patience = PATIENCE_SECONDS + 10 * cpu_seconds
        deadline = time.monotonic() + patience
        reply = self._waiter.submit(self._remote, request)
        try:
            while not wait([reply], POLL_SECONDS).done:
                self._remote.process.check_clock()
                if time.monotonic() > deadline:
                    self._hangs += 1
                    raise ChildProcessError(f"It didn't reply within {patience:g} seconds.")
            self._remote.process.check_clock()
            result, log = reply.result()
        except BaseException:
            self._stop()
            raise
        sys.stderr.write(log.decode(errors="replace"))
        if isinstance(result, ChildProcessError):  # Its process is sound, and plays on.
            raise result
        return cast(Result, result)

    def _stop(self) -> None:
        if self._remote:
            self._remote.process.kill()
        self._remote = None


def check_cpu_limit(seconds: float | None) -> float | None:
    """The limit, or `None` for none, which 0 also asks for."""
    if seconds is None:
        return None
    if not isinstance(seconds, Real) or not 0 <= float(seconds) <= MAX_CPU_LIMIT:
        raise ValueError(f"The CPU limit must be 0 to {MAX_CPU_LIMIT} seconds, not {seconds!r}.")
    return float(seconds) or None


def untimed(agent: Agent) -> Agent:
    return agent.agent if isinstance(agent, TimedAgent) else agent


class _Seat:
    """The other process's side."""

    def __init__(self, load: Callable[[], Agent]) -> None:
        self._load = load
        self._has_failed = False

    def __call__(self, request: Callable[["_Seat"], object]) -> _Reply:
        with logging_to(log := bytearray()):
            try:
                return request(self), log
            except (Exception, SystemExit) as error:
                failure = ChildProcessError(reason_of(error))
                failure.add_note(story := traceback_of(error))
                if not self._has_failed:  # A forfeit's reason is too short for it.
                    print(story)
                self._has_failed = True
                return failure, log

    @cached_property
    def _agent(self) -> Agent:
        return self._load()

    def warm_up(self, rules: Rules) -> None:
        """Play a game that doesn't count, so that imports and compiling stay off the clock."""
        games = Games(rules, seed=0)
        with Runner(rules, (self._load(), make_agent("random", rules))) as runner:
            runner.open(games, 0)
            runner.play(games)
            runner.close(games)

    def start_match(self, rules: Rules) -> None:
        call_hook(self._agent, "start_match", rules)

    def place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        return choose_fleets(self._agent, rules, [seed])[0]

    def act(self, view: View) -> int:
        return int(choose_actions(self._agent, view.as_batch())[0])

    def end_game(self, view: View) -> None:
        call_hook(self._agent, "end_game", view)

    def end_match(self) -> None:
        call_hook(self._agent, "end_match")
