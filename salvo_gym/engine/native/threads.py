"""Threads that share a kernel's batch. Each claims a few games at a time until none are left.

Fixed halves would waste the time that a sleeping thread takes to wake, which is much of a step.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeAlias

import numpy as np

from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.atomics import fetch_and_add
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.native.structs import items

MAX_THREADS = 256
# In place of the counters, for a kernel that has the batch to itself.
ALONE = np.zeros(0, np.int64)

_Jobs: TypeAlias = SimpleQueue[Callable[[], None] | None]

_CLAIMED, _FINISHED = range(2)
_GAMES_A_CLAIM = 16
_POLLS = 10_000  # About as long as a claim takes. To sleep and wake would take longer.


class BatchThreads:
    """Its threads start on first use, so that it survives pickling and `fork`.

    They wait on a bare queue: an executor's futures cost a twentieth of a step.
    """

    def __init__(self, size: int, threads: int) -> None:
        self._size, self._helpers = size, threads - 1
        self._jobs: _Jobs = SimpleQueue()
        self._owner: int | None = None  # The process in which the threads run.

    def run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call `kernel(*arguments, counters)` on every thread. It gets its games from `claim`."""
        if self._owner != os.getpid():
            self._start()
        counters = np.zeros(2, np.int64)
        job = partial(kernel, *arguments, counters)
        for _ in range(self._helpers):
            self._jobs.put(job)
        job()
        # A helper that comes after the end finds nothing to claim, and needn't be awaited.
        while counters[_FINISHED] < self._size:
            time.sleep(0)

    def close(self) -> None:
        self._jobs.put(None)
        self._owner = None

    def __del__(self) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchThreads, (self._size, self._helpers + 1)

    def _start(self) -> None:
        self._jobs, self._owner = SimpleQueue(), os.getpid()
        for _ in range(self._helpers):
            Thread(target=_help, args=(self._jobs,), daemon=True).start()


def _help(jobs: _Jobs) -> None:
    while job := jobs.get():
        job()
        del job  # It holds the step's arrays.
    jobs.put(None)  # For the next helper.


@jit
def claim(counters: Array[int], size: int, done: int) -> tuple[int, int]:
    """Report the last claim's number of games done, and take more. The last range is empty."""
    if not len(counters):
        return done, size
    shared = items(counters, 0)
    fetch_and_add(shared, _FINISHED, done)
    start = min(fetch_and_add(shared, _CLAIMED, _GAMES_A_CLAIM), size)
    for _ in range(_POLLS if start == size else 0):
        if fetch_and_add(shared, _FINISHED, 0) == size:
            break
    return start, min(start + _GAMES_A_CLAIM, size)
