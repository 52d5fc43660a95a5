"""Starting a Python process in milliseconds, by forking a parent that has loaded the libraries.

That parent, the fork server, is a fresh interpreter. It runs no user's code and is never told a
seed, so its children inherit neither. It lasts as long as the process that first needs it.
"""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path

from salvo_gym.arena.workers.process import python_calling, serve, worker_variables
from salvo_gym.processes import ProcessFamily, ProcessTree, adopt_orphans

# Windows has no `fork`, and macOS's own libraries can crash after one.
CAN_FORK = sys.platform == "linux"

_ONE_HASH_SEED = {"PYTHONHASHSEED": "0"}  # A set of strings then has the same order in every run.
_ONE_FORK_AT_A_TIME = threading.Lock()


def fresh_process(preload: Callable[[], object]) -> ProcessFamily:
    """A new process for a `RemoteFunction`. If it is forked, the server calls `preload` first."""
    variables = worker_variables() | _ONE_HASH_SEED
    if CAN_FORK:
        return _ForkedFamily(preload, variables)
    return ProcessTree(python_calling(serve), variables=variables, adopts_orphans=True)


@dataclass(frozen=True)
class _Request:
    """A child takes its surroundings from the caller as it is now, as a spawned one would."""

    preload: Callable[[], object]
    group: int | None
    folder: Path
    search_path: list[str]
    variables: dict[str, str]


class _ForkedFamily(ProcessFamily):
    def __init__(self, preload: Callable[[], object], variables: dict[str, str]) -> None:
        super().__init__()
        request = _Request(preload, self.group, Path.cwd(), sys.path, variables)
        with _ONE_FORK_AT_A_TIME:
            if not _server_of(os.getpid()).is_running():
                _server_of.cache_clear()
            pid, to_child, from_child = _server_of(os.getpid()).fork(request)
        self._track(pid, os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb"))


class _ForkServer:
    """The caller's side of it."""

    def __init__(self) -> None:
        self._connection, its_end = Pipe()
        with its_end:
            self._process = subprocess.Popen(
                python_calling(run_fork_server),
                stdin=its_end.fileno(),
                stdout=subprocess.DEVNULL,
                env=worker_variables() | _ONE_HASH_SEED,
                process_group=0,
            )
        self._stop = weakref.finalize(self, _stop, self._process)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def fork(self, request: _Request) -> tuple[int, int, int]:
        """The child's process id, and the descriptors of pipes to it and from it."""
        try:
            self._connection.send(request)
            pid = self._connection.recv()
            return pid, recv_handle(self._connection), recv_handle(self._connection)
        except BaseException as error:
            self._stop()  # It may be in the middle of its answer.
            if isinstance(error, EOFError | OSError):
                raise OSError("The process that starts agents' processes died.") from error
            raise


@cache
def _server_of(_pid: int) -> _ForkServer:
    """A process that was forked from the user's own can't share its server."""
    return _ForkServer()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    process.wait()


def run_fork_server() -> None:
    """The server's side. It forks a child for each request, until its input ends."""
    connection = Connection(os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the children.
    while True:
        try:
            request: _Request = connection.recv()
        except EOFError:
            return
        request.preload()
        gc.freeze()  # A child's collector would otherwise copy every shared page.
        child_input, to_child = os.pipe()
        from_child, child_output = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.dup2(child_input, 0)
            os.dup2(child_output, 1)
            _close(child_input, to_child, from_child, child_output)
            connection.close()
            _become_child(request)
            return
        connection.send(pid)
        send_handle(connection, to_child, os.getppid())
        send_handle(connection, from_child, os.getppid())
        _close(child_input, to_child, from_child, child_output)


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _become_child(request: _Request) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, request.group or 0)
    adopt_orphans()
    os.chdir(request.folder)
    os.environ.clear()
    os.environ.update(request.variables)
    sys.path[:] = request.search_path
    serve()
