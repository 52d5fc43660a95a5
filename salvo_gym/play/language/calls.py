"""Many calls of a user's function at once, whether it is plain or `async`."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import TypeVar

Result = TypeVar("Result")

_starting_loop = threading.Lock()


def run_jobs(jobs: Sequence[Callable[[threading.Event], Result]], limit: int) -> list[Result]:
    """Each job's result, with at most `limit` running at once.

    A job is given an event, which is set once a job has failed or the user has pressed Ctrl-C. It
    should then raise `CancelledError` in place of its next call. The calls in flight do finish.
    """
    stopping = threading.Event()
    if limit == 1:  # The function may not be fit for another thread.
        return [job(stopping) for job in jobs]

    def run(job: Callable[[threading.Event], Result]) -> Result:
        try:
            return job(stopping)
        except BaseException:
            stopping.set()
            raise

    with ThreadPoolExecutor(limit) as pool:
        try:
            futures = [pool.submit(run, job) for job in jobs]
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            stopping.set()
    for future in futures:
        error = future.exception()
        if error and not isinstance(error, CancelledError):
            raise error
    return [future.result() for future in futures]


def awaited(awaitable: Awaitable[Result]) -> Result:
    """Wait for a result on an event loop in the background.

    One loop serves the whole process, since an async client's connections belong to the loop that
    opened them. It can't be the caller's loop, which a notebook keeps busy with the caller itself.
    """

    async def as_coroutine() -> Result:
        return await awaitable

    with _starting_loop:
        loop = _loop_of_process(os.getpid())
    future = asyncio.run_coroutine_threadsafe(as_coroutine(), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, nobody waits for it.


@cache
def _loop_of_process(_pid: int) -> asyncio.AbstractEventLoop:
    """A forked process inherits the cache but not the thread, hence the process's id."""
    loop = asyncio.new_event_loop()

    def run_for_ever() -> None:
        while True:
            # Either one, raised by a call, stops the loop. Its caller would then wait for ever.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run_for_ever, name="salvo-async-calls", daemon=True).start()
    return loop
