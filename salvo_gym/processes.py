"""A subprocess together with all that it starts: they share one CPU clock, and end together."""

import ctypes
import os
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, cast

import psutil

GRACE_SECONDS = 1.0
POLL_SECONDS = 0.05  # How often to read the clock while waiting for a process.

# It leads the process group, and kills it when its input ends, as it does even after `kill -9`.
_GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0")
_CENSUS_SECONDS = 0.1  # Finding descendants means reading the whole process table.
# On Linux, this makes a process the parent of its descendants' orphans, and it outlasts `exec`.
_SET_CHILD_SUBREAPER = 36
_ADOPT_ORPHANS = (
    partial(ctypes.CDLL(None).prctl, _SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    if sys.platform == "linux"
    else None
)


class ProcessTree:
    """Runs a program with pipes for its input and output. Ctrl-C reaches this process alone.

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
        self._children: list[subprocess.Popen[bytes]] = []
        self._members: set[psutil.Process] = set()
        group = self._start_guard() if os.name == "posix" else None
        self.kill = weakref.finalize(self, _kill, group, self._children, self._members)
        self.root = subprocess.Popen(
            arguments,
            buffering,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=variables,
            process_group=group,
            preexec_fn=_ADOPT_ORPHANS if adopts_orphans else None,
        )
        self._children.append(self.root)
        self._members.add(psutil.Process(self.root.pid))
        self.input = cast(IO[bytes], self.root.stdin)
        self.output = cast(IO[bytes], self.root.stdout)
        self._limit: float | None = None
        self._clock_start = self._next_census = 0.0

    def start_clock(self, cpu_limit: float | None) -> None:
        """Allow the tree that many CPU seconds from now on, or any number."""
        self._limit, self._next_census = cpu_limit, 0.0
        self._clock_start = self._cpu_seconds() if cpu_limit else 0.0

    def check_clock(self) -> None:
        if self._limit and self._cpu_seconds() - self._clock_start > self._limit:
            raise ChildProcessError(f"It used more than {self._limit:g} CPU seconds.")

    def close(self) -> None:
        """End its input, and give it a moment to leave by itself."""
        _add_descendants(self._members)  # Once it has left, they can't be traced to it.
        with suppress(OSError, subprocess.TimeoutExpired):
            self.input.close()
            self.root.wait(GRACE_SECONDS)
        self.kill()

    def _start_guard(self) -> int:
        nowhere = subprocess.DEVNULL
        guard = subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, process_group=0
        )
        self._children.append(guard)
        return guard.pid

    def _cpu_seconds(self) -> float:
        if time.monotonic() >= self._next_census:
            _add_descendants(self._members)
            self._next_census = time.monotonic() + _CENSUS_SECONDS
        seconds = 0.0
        # Parents first, so that a child that is reaped meanwhile isn't counted twice.
        for member in sorted(self._members, key=psutil.Process.create_time):
            try:
                times = member.cpu_times()
            except psutil.Error:
                self._members.remove(member)
            else:
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds


def _add_descendants(members: set[psutil.Process]) -> None:
    """Members stay members, so one that is orphaned later is still counted and killed."""
    found: set[psutil.Process] = set()
    for member in sorted(members, key=psutil.Process.create_time):
        if member not in found:
            with suppress(psutil.Error):
                found.update(member.children(recursive=True))
    members |= found


def _kill(
    group: int | None, children: list["subprocess.Popen[bytes]"], members: set[psutil.Process]
) -> None:
    _add_descendants(members)  # Some may have left the group.
    if group is not None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    for member in members:
        with suppress(psutil.Error):
            member.kill()
    for child in children:
        with suppress(OSError), child:  # Leaving a `Popen` closes its pipes and reaps it.
            pass
