"""A Ray cluster as a pool of workers."""

import os
import pickle
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import chdir, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from salvo_gym.arena.workers.packing import pack

Task = TypeVar("Task")
Result = TypeVar("Result")

_RETRIES = 5  # Of a task whose worker or node dies.
_CONNECT_SECONDS = 5


@contextmanager
def ray_cluster(
    function: Callable[[Task], Result], address: str
) -> Iterator[tuple[Callable[[Task], Future[Result]], int]]:
    """A way to start `function(task)` on the cluster, and how many CPUs the cluster has."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise ValueError("A cluster needs the extra: pip install '.[ray]'.") from error

    packed = pack(function)
    folder = str(Path.cwd())
    is_ours = not ray.is_initialized()
    if is_ours:
        _check_address(address)
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call)
    running = set()
    try:
        stored = [ray.put(packed)]  # In a list, so that Ray doesn't fetch it for every task.

        def submit(task: Task) -> Future[Result]:
            reference = remote.remote(stored, folder, task)
            running.add(reference)
            future: Future[Result] = reference.future()
            future.add_done_callback(lambda _: running.discard(reference))
            return future

        yield submit, max(int(ray.cluster_resources().get("CPU", 0)), 1)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"The Ray cluster failed: {str(error).splitlines()[0]}") from error
    finally:
        if is_ours:
            ray.shutdown()
        else:
            for reference in running.copy():
                ray.cancel(reference, force=True)


def _call(stored: list[object], folder: str, task: object) -> object:
    """Relative paths mean what they mean to the caller, on every node that has its folder."""
    with chdir(folder) if Path(folder).is_dir() else nullcontext():
        return _fetch(stored[0])(task)


@lru_cache(maxsize=1)
def _fetch(reference: object) -> Callable[[object], object]:
    import ray

    function: Callable[[object], object] = pickle.loads(ray.get(reference))
    return function


def _check_address(address: str) -> None:
    """Ray retries for minutes at an address where nothing listens, so ask once first."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host = parts.hostname
        port = parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ValueError(f"A Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}.")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"No Ray cluster answers at {address} ({error}).") from error
