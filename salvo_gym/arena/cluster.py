"""A Ray cluster as a pool of workers."""

import os
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeAlias
from urllib.parse import urlsplit

Submit: TypeAlias = Callable[[Any], Future[Any]]

_RETRIES = 5  # Of a task whose worker or node dies.
_CONNECT_SECONDS = 5


@contextmanager
def ray_cluster(function: Callable[[Any], Any], address: str) -> Iterator[tuple[Submit, int]]:
    """A way to start `function(task)` on the cluster, and how many CPUs the cluster has."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise ValueError("A cluster needs the extra: pip install '.[ray]'.") from error

    is_ours = not ray.is_initialized()
    if is_ours:
        _check_address(address)
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call)
    try:
        cpus = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        yield (lambda task: remote.remote(function, task).future()), cpus
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"The Ray cluster failed: {str(error).splitlines()[0]}") from error
    finally:
        if is_ours:
            ray.shutdown()


def _call(function: Callable[[Any], Any], task: Any) -> Any:
    """Ray takes only plain functions, and this lets it run a `partial` too."""
    return function(task)


def _check_address(address: str) -> None:
    """Ray retries for minutes at an address where nothing listens, so ask once first."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ValueError(f"A Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}.")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(f"No Ray cluster answers at {address} ({error}).") from error
