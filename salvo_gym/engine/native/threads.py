"""Threads that share a kernel's batch, a slice each."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

MAX_THREADS = 256


class BatchThreads:
    """Its pool starts on first use in each process, so that it survives pickling and `fork`."""

    def __init__(self, size: int, threads: int) -> None:
        self._size = size
        self._threads = min(threads, size)
        edges = (size * thread // self._threads for thread in range(self._threads + 1))
        self._slices = [slice(*ends) for ends in pairwise(edges)]
        self._pools: dict[int, ThreadPoolExecutor] = {}  # By process id.

    def run(self, kernel: Callable[..., None], batch: Sequence[NDArray[Any]]) -> None:
        """Call `kernel` on each slice of the arrays. The calling thread takes the first."""
        process = os.getpid()
        if process not in self._pools:
            self._pools = {process: ThreadPoolExecutor(self._threads)}
        own, *others = ([array[games] for array in batch] for games in self._slices)
        futures = [self._pools[process].submit(kernel, *arrays) for arrays in others]
        try:
            kernel(*own)
        finally:  # The caller's lock must outlast every thread's work.
            for future in futures:
                future.result()

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown(wait=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchThreads, (self._size, self._threads)
