"""Running tasks in this process, on local workers, or on a Ray cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from salvo_gym.arena.workers.cluster import ray_cluster
from salvo_gym.arena.workers.packing import pack
from salvo_gym.arena.workers.process import ProcessDiedError, RemoteFunction
from salvo_gym.engine.errors import whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")
# Calls each function, and gives its index and its result as soon as that is ready.
CallAll: TypeAlias = Callable[[Sequence[Callable[[], Any]]], Iterator[tuple[int, Any]]]

MAX_WORKERS = 256
_TASKS_PER_WORKER = 4  # Enough in flight to keep workers busy, and few enough for flat memory.


def run_tasks(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int = 1,
    ray: str | None = None,
    in_order: bool = True,
) -> Generator[Result, None, None]:
    """Yield `function(task)` for each task. A task's exception is raised here.

    Args:
        function: It goes to each worker once, so it should carry whatever is large, as a
            `partial` can. Ray runs a task again if its worker dies.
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


@contextmanager
def calling_pool(workers: int, ray: str | None) -> Iterator[CallAll]:
    """A `worker_pool` whose tasks are functions, so that its rounds can do different jobs."""
    with worker_pool(_call_numbered, workers=workers, ray=ray, in_order=False) as run:
        yield lambda functions: run(enumerate(functions))


def _call_numbered(task: tuple[int, Callable[[], Result]]) -> tuple[int, Result]:
    index, function = task
    return index, function()


def check_workers(workers: int, ray: str | None) -> None:
    if whole_number("workers", workers, 1, MAX_WORKERS) > 1 and ray is not None:
        raise ValueError("Choose local workers or a Ray cluster, not both.")


def _results(
    submit: Callable[[Task], Future[Result]], window: int, in_order: bool, tasks: Iterable[Task]
) -> Iterator[Result]:
    """Keeps `window` tasks submitted at a time."""
    waiting = iter(tasks)
    running = [submit(task) for task in islice(waiting, window)]
    while running:
        awaited = running[:1] if in_order else running
        done, _ = wait(awaited, return_when=FIRST_COMPLETED)
        for future in done:
            running.remove(future)
            yield future.result()
            running.extend(submit(task) for task in islice(waiting, 1))


@contextmanager
def _local_pool(
    function: Callable[[Task], Result], size: int
) -> Iterator[tuple[Callable[[Task], Future[Result]], int]]:
    """Processes, started as tasks come, and as many threads to wait for them."""
    packed = pack(function)
    workers: list[RemoteFunction[Task, Result]] = []
    idle: SimpleQueue[RemoteFunction[Task, Result]] = SimpleQueue()
    threads = ThreadPoolExecutor(size)

    def run(task: Task) -> Result:
        worker = idle.get()
        try:
            return worker(task)
        except ProcessDiedError as error:
            raise ChildProcessError(
                "A worker process died. It may have been killed, or have run out of memory."
            ) from error
        finally:
            idle.put(worker)

    def submit(task: Task) -> Future[Result]:
        if len(workers) < size:
            workers.append(RemoteFunction(packed))
            idle.put(workers[-1])
        return threads.submit(run, task)

    try:
        yield submit, size
        list(threads.map(lambda worker: worker.process.close(), workers))
    finally:
        for worker in workers:
            worker.process.kill()
        threads.shutdown(cancel_futures=True)
