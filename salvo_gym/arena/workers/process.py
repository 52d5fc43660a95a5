"""Calling a function in another Python process.

`multiprocessing` won't do. It always runs the user's script again in each child, can't send what a
notebook defines, and its shared queues hang if a child is killed in the middle of a message.
"""

import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import IO, Generic, TypeVar

from salvo_gym.arena.workers.packing import check_not_importing_script, pack
from salvo_gym.processes import ProcessFamily, ProcessTree
from salvo_gym.text import plain_warning

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# Processes are started to fill the cores. Libraries read these when they are imported.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class ProcessDiedError(ChildProcessError):
    """The other process ended without an answer."""


class RemoteFunction(Generic[Argument, Result]):
    """A process that holds a function, which is sent once however often it is called.

    Args:
        packed_function: What `pack` gives for the function.
        process: One that runs `serve`. By default a new interpreter is started.
    """

    def __init__(self, packed_function: bytes, process: ProcessFamily | None = None) -> None:
        check_not_importing_script()
        self.process = process or ProcessTree(python_calling(serve), variables=worker_variables())
        self._unsent = [packed_function]

    def __call__(self, argument: Argument) -> Result:
        """The function's result. Its exception is raised here."""
        self.send(argument)
        return self.receive()

    def send(self, argument: Argument) -> None:
        """Start a call, which `receive` finishes."""
        messages = [*self._unsent, pack(argument)]
        self._unsent = []
        try:
            for message in messages:
                _send(message, self.process.input)
        except (OSError, ValueError) as error:
            raise ProcessDiedError("Its process died.") from error

    def receive(self) -> Result:
        try:
            reply = pickle.load(self.process.output)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise ProcessDiedError("Its process died.") from error
        result: Result
        result, failure = pickle.loads(reply)
        if failure is not None:
            raise failure
        return result


def python_calling(function: Callable[[], None]) -> list[str]:
    """The command line of an interpreter that has this one's search path, and calls a function."""
    code = (
        "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
        f"from {function.__module__} import {function.__name__} as main; main()"
    )
    return [sys.executable, "-c", code, *map(str, sys.path)]


def worker_variables() -> dict[str, str]:
    return _ONE_THREAD | dict(os.environ)


def serve() -> None:
    """The other process's side. It answers calls until its input ends."""
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What the function prints must stay out of the replies.
    sys.stdout = sys.stderr
    warnings.formatwarning = plain_warning
    try:
        packed_function = pickle.load(requests)
        # It is unpacked in the first call, so that a failure to do so is that call's answer.
        load_function = cache(partial(pickle.loads, packed_function))
        while True:
            request = pickle.load(requests)
            _send(_answer(load_function, request), replies)
    except (EOFError, BrokenPipeError):
        return


def _answer(load_function: Callable[[], Callable[[object], object]], request: bytes) -> bytes:
    """The packed pair of a result and an exception, of which one is `None`."""
    try:
        function = load_function()
        result = function(pickle.loads(request))
        return pack((result, None))
    except BaseException as error:
        remote_traceback = "In the other process:\n" + "".join(traceback.format_exception(error))
        try:
            failure = pickle.loads(pack(error))
        except Exception:  # An exception with arguments of its own may not survive pickling.
            failure = RuntimeError(f"{type(error).__name__}: {error}")
        failure.add_note(remote_traceback)
        return pack((None, failure))


def _send(message: bytes, pipe: IO[bytes]) -> None:
    """Pickled again as plain bytes, so that one that can't be unpacked leaves the pipe in step."""
    pickle.dump(message, pipe)
    pipe.flush()
