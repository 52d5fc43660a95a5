"""Running tasks in this process, on local workers, or on a Ray cluster."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from salvo_gym.arena.cluster import Submit, ray_cluster
from salvo_gym.engine.errors import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_WORKERS = 256
_TASKS_PER_WORKER = 4  # Enough in flight to keep workers busy, and few enough for flat memory.


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int = 1,
    ray: str | None = None,
    in_order: bool = True,
) -> Iterator[Result]:
    """Yield `function(task)` for each task. A task's exception is raised here.

    Args:
        function: A module's top-level function. Ray runs a task again if its worker dies.
        tasks: Picklable values, which are drawn only as workers need them.
        workers: How many local processes to start; 1 runs everything in this one.
        ray: The address of a Ray cluster to use instead.
        in_order: Whether results follow the order of `tasks`, or come as soon as they are ready.
    """
    with worker_pool(function, workers=workers, ray=ray, in_order=in_order) as run:
        yield from run(tasks)


@contextmanager
def worker_pool(
    function: Callable[[Task], Result], *, workers: int, ray: str | None, in_order: bool
) -> Iterator[Callable[[Iterable[Task]], Iterator[Result]]]:
    """`run_tasks` for several rounds of tasks on the same workers."""
    check_workers(workers, ray)
    if workers == 1 and ray is None:
        yield partial(map, function)
        return
    pool = _local_pool(function, workers) if ray is None else ray_cluster(function, ray)
    with pool as (submit, size):
        yield partial(_results, submit, _TASKS_PER_WORKER * size, in_order)


def check_workers(workers: int, ray: str | None) -> None:
    if whole_number("workers", workers, 1, MAX_WORKERS) > 1 and ray is not None:
        raise ValueError("Choose local workers or a Ray cluster, not both.")


def _results(submit: Submit, window: int, in_order: bool, tasks: Iterable[Any]) -> Iterator[Any]:
    waiting = iter(tasks)
    running = [submit(task) for task in islice(waiting, window)]
    while running:
        done, _ = wait(running[:1] if in_order else running, return_when=FIRST_COMPLETED)
        for future in done:
            running.remove(future)
            yield future.result()
            running.extend(submit(task) for task in islice(waiting, 1))


@contextmanager
def _local_pool(function: Callable[[Any], Any], workers: int) -> Iterator[tuple[Submit, int]]:
    context = multiprocessing.get_context("spawn")  # A fork of a process with torch can hang.
    lifeline, held_end = context.Pipe(duplex=False)
    # `held_end` closes before the pool does, so that leaving early doesn't wait for long tasks.
    with lifeline, ProcessPoolExecutor(workers, context, _set_up, (lifeline,)) as pool, held_end:
        try:
            yield partial(_submit, pool, function), workers
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "A worker process died. It may have been killed or run out of memory; a script "
                'that starts workers also needs `if __name__ == "__main__":`.'
            ) from error
        pool.shutdown()


def _submit(pool: ProcessPoolExecutor, function: Callable[[Any], Any], task: Any) -> Future[Any]:
    try:
        payload = pickle.dumps((function, task))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ValueError(
            f"Can't send the work to other processes ({error}). "
            "Name an agent as module:attribute, or use one worker."
        ) from error
    return pool.submit(_run, payload)


def _run(payload: bytes) -> Any:
    function, task = pickle.loads(payload)
    return function(task)


def _set_up(lifeline: Connection) -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The workers already fill the cores.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    sys.stdout = sys.stderr  # Standard output belongs to the parent's result.
    threading.Thread(target=_exit_when_cut, args=(lifeline,), daemon=True).start()


def _exit_when_cut(lifeline: Connection) -> None:
    """Leave no worker behind, even after `kill -9` of the parent."""
    lifeline.poll(None)
    os._exit(1)
