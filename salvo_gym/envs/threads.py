"""Runs a kernel that has released the GIL over slices of a batch, side by side."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any


class SliceRunner:
    """Its threads start on first use, so that it survives pickling and `fork`."""

    def __init__(self, size: int, threads: int) -> None:
        self._size, self._threads = size, min(threads, size)
        bounds = [size * part // self._threads for part in range(self._threads + 1)]
        self._slices = [slice(*pair) for pair in pairwise(bounds)]
        self._pool: ThreadPoolExecutor | None = None
        self._owner = 0

    def run(self, kernel: Callable[..., None], shared: tuple[Any, ...], *batched: Any) -> None:
        """Call `kernel(*shared, *batched)`, with each of `batched` cut into slices."""
        if self._pool is None or self._owner != os.getpid():
            self._pool, self._owner = ThreadPoolExecutor(self._threads - 1 or 1), os.getpid()
        own, *others = ([*shared, *(array[part] for array in batched)] for part in self._slices)
        running = [self._pool.submit(kernel, *arguments) for arguments in others]
        try:
            kernel(*own)
        finally:
            for future in running:
                future.result()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False)
            self._pool = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SliceRunner, (self._size, self._threads)
