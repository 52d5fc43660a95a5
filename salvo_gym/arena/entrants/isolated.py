"""A Python agent in a process of its own, as a bot is: an agent's file, or one under a CPU limit.

Each match has a fresh process. Nothing that the agent does to its interpreter reaches another
player, its threads and children are charged to it alone, and it can always be stopped.
"""

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.external.agent import MAX_HANGS
from salvo_gym.arena.entrants.host import Failure, Host, Reply, Traits, preload
from salvo_gym.arena.workers.fork_server import fresh_process
from salvo_gym.arena.workers.packing import pack
from salvo_gym.arena.workers.process import ProcessDiedError, RemoteFunction
from salvo_gym.engine.errors import real_number
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.transport import PackedViews, disguised, pack_views
from salvo_gym.engine.view import View, Views
from salvo_gym.players.agent import ActsInBatches, Agent, learns
from salvo_gym.processes import GRACE_SECONDS, POLL_SECONDS, ProcessFamily

MAX_CPU_LIMIT = 86_400
SET_UP_SECONDS = 60.0  # Of CPU, for each of loading, the warm-up game and `start_match`.
PATIENCE_SECONDS = 60.0  # On the wall clock, for one call, on top of ten times the CPU allowed.


class AgentError(ChildProcessError):
    """The agent raised an exception. Its process plays on."""


class HangOrCrashError(ChildProcessError):
    """The agent hung, or its process ended. It is started afresh for the next game."""


@dataclass(frozen=True)
class Allowance:
    """An agent's limits on time.

    Attributes:
        cpu_limit: Its CPU seconds for each game.
        timeout: The seconds that any one call may take, where there is no CPU limit.
    """

    cpu_limit: float | None = None
    timeout: float | None = None


class IsolatedAgent(ActsInBatches):
    """Stands in for the agent, and has the same optional methods.

    Under a CPU limit or a timeout a failure raises `ChildProcessError`, which forfeits the game.
    Otherwise it raises `ValueError`, and ends the series as any agent's exception does.

    Args:
        host: What runs in the agent's process. Each request to it is a method's name and arguments.
        traits: Which optional methods the agent has.
        limits: On its time.
        hides_seed: Whether its streams and placing seeds are replaced by one-way hashes.
    """

    def __init__(
        self, host: Host, traits: Traits, limits: Allowance, *, hides_seed: bool = False
    ) -> None:
        self.traits = traits
        self.weights_checksum = traits.weights_checksum
        self._rules = host.rules
        self._packed_host = pack(host)
        self._limits = limits
        self._hides_seed = hides_seed
        self._remote: RemoteFunction[tuple[Any, ...], Reply] | None = None
        self._can_warm_up = bool(limits.cpu_limit)
        self._hangs = 0  # The games in a row in which it has hung.
        self._has_failed = False

        # The runner gives an agent with `end_game` one game at a time.
        if traits.learns or limits.cpu_limit or not traits.acts_in_batches:
            self.end_game = self._end_game
        if traits.places_fleets:
            self.place_fleet = self._place_fleet
        for name in traits.estimates:
            setattr(self, name, partial(self._estimate, name))

    @classmethod
    def inspect(cls, host: Host, timeout: float | None) -> Traits:
        """Load an agent once, to find out what it is."""
        agent = cls(host, Traits(), Allowance(timeout=timeout))
        try:
            return agent._launch()
        finally:
            agent._stop()

    def start_match(self, rules: Rules) -> None:
        self._stop()
        self._start()

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        earlier_hangs = self._hangs
        try:
            actions = self._ask("act", self._pack(views))
        finally:
            if len(views) > 1:  # No game is lost yet: the runner asks again for each alone.
                self._hangs = earlier_hangs
        if not learns(self):  # Without `end_game`, only an answer shows that the hangs have ended.
            self._hangs = 0
        return np.array(actions, np.int64)

    def take_reply_counts(self, player: int) -> Any:
        if self._remote and self.traits.counts_replies:
            return self._ask("take_reply_counts", player)
        return None

    def end_match(self) -> None:
        if remote := self._remote:
            try:
                self._ask("end_match")
                remote.process.close()
            finally:
                self._stop()

    def _place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        given_seed = disguised(seed) if self._hides_seed else seed
        fleet: Fleet | None = self._ask("place_fleet", given_seed)
        return fleet

    def _estimate(self, name: str, view: View) -> Any:
        return self._ask("estimate", name, self._pack(view.as_batch()))

    def _end_game(self, view: View) -> None:
        if remote := self._remote:  # Otherwise it was stopped in this game.
            self._hangs = 0
            try:
                if self.traits.learns or self._limits.cpu_limit:
                    self._ask("end_game", self._pack(view.as_batch()))
            finally:
                remote.process.start_clock(self._limits.cpu_limit)

    def _pack(self, views: Views) -> PackedViews:
        return pack_views(views, disguises_streams=self._hides_seed)

    def _ask(self, *request: object) -> Any:
        if not self._remote:
            self._start()
        return self._call(request, self._limits.cpu_limit)

    def _start(self) -> None:
        """Get a fresh process ready for a match, or for the rest of one."""
        if self._hangs >= MAX_HANGS:
            raise HangOrCrashError(f"It hung in {MAX_HANGS} games in a row.")
        try:
            self._launch()
            if self._can_warm_up:
                with suppress(ChildProcessError):
                    self._set_up("warm_up")
                if not self._remote:  # The warm-up game killed it, and would do so again.
                    self._can_warm_up = False
                    self._launch()
            self._set_up("start_match")
        except BaseException:
            self._stop()
            raise

    def _launch(self) -> Traits:
        """Start the process, and load the agent in it."""
        libraries = self.traits.libraries
        process = fresh_process(partial(preload, self._rules, libraries))
        self._remote = RemoteFunction(self._packed_host, process)
        self._remote(("preload", libraries))  # Salvo's own start isn't timed.
        traits: Traits = self._set_up("load")
        return traits

    def _set_up(self, method: str) -> Any:
        """Make a call that is off the game's clock."""
        assert self._remote
        process = self._remote.process
        cpu_seconds = SET_UP_SECONDS if self._limits.cpu_limit else None
        process.start_clock(cpu_seconds)
        result = self._call((method,), cpu_seconds)
        process.start_clock(self._limits.cpu_limit)
        return result

    def _call(self, request: tuple[Any, ...], cpu_seconds: float | None) -> Any:
        """Send a request, and watch both clocks until the reply comes."""
        assert self._remote
        patience = self._limits.timeout
        if cpu_seconds:
            patience = PATIENCE_SECONDS + 10 * cpu_seconds
        process = self._remote.process
        start = time.monotonic()
        try:
            self._remote.send(request)
            while not process.has_output(POLL_SECONDS):
                process.check_clock()
                if patience and time.monotonic() - start > patience:
                    raise self._hang_error(process, patience)
            process.check_clock()
            result = self._receive()
        except BaseException as error:
            self._stop()
            if isinstance(error, ProcessDiedError):
                crash = Failure("It crashed or ended its process.")
                raise self._error(HangOrCrashError, crash) from None
            raise
        if isinstance(result, Failure):
            raise self._error(AgentError, result)
        return result

    def _receive(self) -> object:
        assert self._remote
        result, log = self._remote.receive()
        if log:
            sys.stderr.write(log.decode(errors="replace"))
        return result

    def _hang_error(self, process: ProcessFamily, seconds: float) -> Exception:
        """Interrupt the agent, since the traceback of that shows where it hung."""
        self._hangs += 1
        process.interrupt()
        interrupt = Failure("")
        with suppress(ProcessDiedError):
            reply = self._receive() if process.has_output(GRACE_SECONDS) else None
            if isinstance(reply, Failure):
                interrupt = reply
        reason = f"It was still running after {seconds:g} seconds{interrupt.place}."
        return self._error(HangOrCrashError, Failure(reason, traceback=interrupt.traceback))

    def _error(self, kind: type[ChildProcessError], failure: Failure) -> Exception:
        # A tournament has a timeout, and keeps the tracebacks. Elsewhere the first is printed.
        if failure.traceback and not self._limits.timeout and not self._has_failed:
            print(failure.traceback, file=sys.stderr)
        self._has_failed = True
        if not self._limits.cpu_limit and not self._limits.timeout:
            return ValueError(failure.reason)
        error = kind(failure.reason)
        error.add_note(failure.traceback)
        return error

    def _stop(self) -> None:
        if self._remote:
            self._remote.process.kill()
        self._remote = None


def check_cpu_limit(seconds: float | None) -> float | None:
    """The limit, or `None` for none, which 0 also asks for."""
    if seconds is None:
        return None
    return real_number("The CPU limit, in seconds,", seconds, 0, MAX_CPU_LIMIT) or None


def learns_over_match(agent: Agent) -> bool:
    """As `learns`, but of the real agent where this one stands in for it."""
    return agent.traits.learns if isinstance(agent, IsolatedAgent) else learns(agent)
