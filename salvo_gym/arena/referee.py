"""Calling agents on a clock, and deciding which of their failures lose a game."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from salvo_gym.players.agent import Agent, call_hook
from salvo_gym.text import printable

Result = TypeVar("Result")

ANY_FAILURE = (Exception, SystemExit)

_REASON_LIMIT = 300


class FoulError(Exception):
    """A failure that loses the game. Its message is the reason."""


class _OutOfTime(BaseException):
    """It is no `Exception`, so that an agent's own handlers let it through."""


@dataclass(frozen=True)
class Referee:
    """How strictly games are played.

    Attributes:
        fouls: The exceptions that forfeit a game; any other is raised. An external bot's
            failures are `ChildProcessError`s.
        cpu_limit: Each player's CPU seconds for a game.
    """

    fouls: tuple[type[BaseException], ...] = (ChildProcessError,)
    cpu_limit: float | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Turn what the block raises into a `FoulError`, if it is a foul."""
        try:
            yield
        except _OutOfTime:
            raise FoulError(f"It used more than {self.cpu_limit:g} CPU seconds.") from None
        except self.fouls as error:
            kind = "" if isinstance(error, ChildProcessError) else f"{type(error).__name__}: "
            raise FoulError(printable(f"{kind}{error}"[:_REASON_LIMIT])) from error


class Clock:
    """One player's CPU time in one game."""

    def __init__(self, agent: Agent, limit: float | None) -> None:
        self._agent = agent
        self._limit = limit
        self._used_here = 0.0
        self._outside_at_start = self._outside() if limit else 0.0

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Charge a call to the player. Use it inside `Referee.watching`."""
        if self._limit is None:
            return function(*arguments)
        start = time.process_time()
        result = _run_at_most(self._limit - self._used_here, function, *arguments)
        self._used_here += time.process_time() - start
        if self._used_here + self._outside() - self._outside_at_start > self._limit:
            raise _OutOfTime
        return result

    def _outside(self) -> float:
        """An external bot works in a process of its own."""
        return float(call_hook(self._agent, "cpu_seconds") or 0.0)


def _run_at_most(cpu_seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """Break into an endless loop. Where signals can't, the clock is read after the move."""
    if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    previous = signal.signal(signal.SIGPROF, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_PROF, max(cpu_seconds, 1e-6))
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def _interrupt(*_: object) -> None:
    raise _OutOfTime
