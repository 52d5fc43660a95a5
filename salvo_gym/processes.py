"""A subprocess together with all that it starts: they share one CPU clock, and end together."""

import ctypes
import io
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from typing import IO, TypeAlias, cast

import psutil

GRACE_SECONDS = 1.0
POLL_SECONDS = 0.05  # How often to read the clock while waiting for a process.

# A set that keeps its order, in which every parent comes before its children.
_Members: TypeAlias = dict[psutil.Process, None]

# It leads the process group, and kills it when its input ends, as it does even after `kill -9`.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
_SCAN_SECONDS = 0.1  # Between searches for descendants, which read the whole process table.
_CAN_POLL_PIPES = os.name == "posix"  # On Windows a thread has to do the waiting.
_PEEKING_THREADS = ThreadPoolExecutor()
_SET_CHILD_SUBREAPER = 36  # From <linux/prctl.h>.
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def adopt_orphans() -> None:
    """On Linux, make this process the parent of its descendants' orphans. That outlasts `exec`."""
    if _PRCTL:
        _PRCTL(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


class ProcessFamily:
    """A process and its descendants, in a group that Ctrl-C doesn't reach.

    A subclass starts the first process, in the group `group`, and passes it to `_track`.
    """

    def __init__(self) -> None:
        self._members: _Members = {}
        self._resources = ExitStack()  # Pipes to close, and children to reap, after the kill.
        self.group = self._start_guard() if os.name == "posix" else None
        self.kill = weakref.finalize(self, _kill, self.group, self._members, self._resources)
        self._first: psutil.Process | None = None
        self._peeking: Future[bytes] | None = None
        self._limit: float | None = None
        self._clock_start = 0.0
        self._next_scan = 0.0

    def start_clock(self, cpu_limit: float | None) -> None:
        """Allow the family that many CPU seconds from now on, or any number."""
        self._limit = cpu_limit
        self._next_scan = 0.0
        self._clock_start = self._cpu_seconds() if cpu_limit else 0.0

    def check_clock(self) -> None:
        if self._limit and self._cpu_seconds() - self._clock_start > self._limit:
            raise ChildProcessError(f"It used more than {self._limit:g} CPU seconds.")

    def has_output(self, seconds: float) -> bool:
        """Wait up to that long for it to write, or to end. Its earlier output must be all read."""
        if _CAN_POLL_PIPES:
            return bool(multiprocessing.connection.wait([self.output.fileno()], seconds))
        output = cast(io.BufferedReader, self.output)
        self._peeking = self._peeking or _PEEKING_THREADS.submit(output.peek)
        if not wait([self._peeking], seconds).done:
            return False
        self._peeking = None
        return True

    def interrupt(self) -> None:
        """Do to the first process what Ctrl-C does. Windows can't, and raises `ValueError`."""
        if self._first:
            with suppress(psutil.Error, ValueError):
                self._first.send_signal(signal.SIGINT)

    def close(self) -> None:
        """End its input, and give it a moment to leave by itself."""
        _add_descendants(self._members)  # Once it has left, they can't be traced to it.
        with suppress(OSError, psutil.Error):
            self.input.close()
            if self._first:
                self._first.wait(GRACE_SECONDS)
        self.kill()

    def _track(self, pid: int, to_process: IO[bytes], from_process: IO[bytes]) -> None:
        self.input = self._resources.enter_context(to_process)
        self.output = self._resources.enter_context(from_process)
        with suppress(psutil.NoSuchProcess):  # It may have ended already.
            self._first = psutil.Process(pid)
            self._members[self._first] = None

    def _start_guard(self) -> int:
        nowhere = subprocess.DEVNULL
        guard = subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, process_group=0
        )
        return self._resources.enter_context(guard).pid

    def _cpu_seconds(self) -> float:
        if time.monotonic() >= self._next_scan:
            _add_descendants(self._members)
            self._next_scan = time.monotonic() + _SCAN_SECONDS
        seconds = 0.0
        # Parents come first, so a child that is reaped meanwhile isn't counted twice.
        for member in list(self._members):
            try:
                times = member.cpu_times()
            except psutil.Error:
                del self._members[member]
            else:
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds


class ProcessTree(ProcessFamily):
    """Runs a program, with pipes for its input and output.

    Args:
        arguments: The program and its arguments.
        variables: Its environment, by default this process's.
        errors: Where its standard error goes, as for `subprocess.Popen`.
        buffering: As for `open`.
        adopts_orphans: Whether, on Linux, a process stays in the tree when its parent leaves, as
            the shell does after `program &`.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        variables: Mapping[str, str] | None = None,
        errors: int | None = None,
        buffering: int = -1,
        adopts_orphans: bool = False,
    ) -> None:
        super().__init__()
        self.root = subprocess.Popen(
            arguments,
            buffering,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=variables,
            process_group=self.group,
            preexec_fn=adopt_orphans if adopts_orphans and _PRCTL else None,
        )
        self._resources.enter_context(self.root)
        pipes = cast(tuple[IO[bytes], IO[bytes]], (self.root.stdin, self.root.stdout))
        self._track(self.root.pid, *pipes)


def _add_descendants(members: _Members) -> None:
    """Members stay members, so one that is orphaned later is still counted and killed."""
    found: _Members = {}
    for member in members:
        if member not in found:
            with suppress(psutil.Error):
                found |= dict.fromkeys(member.children(recursive=True))
    members |= found


def _kill(group: int | None, members: _Members, resources: ExitStack) -> None:
    _add_descendants(members)  # Some may have left the group.
    if group is not None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    for member in members:
        with suppress(psutil.Error):
            member.kill()
    with suppress(OSError):  # A pipe may hold bytes that nobody will read now.
        resources.close()
