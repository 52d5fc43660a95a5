"""What a user meets while kernels compile: one notice, and a Ctrl-C that works."""

import atexit
import os
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

# Worker processes inherit this, and so share the notice with the process that started them.
_OWN_ID = uuid.uuid4().hex
_COMMAND_ID = os.environ.setdefault("SALVO_COMMAND_ID", _OWN_ID)


@cache
def explain_wait(hint: str) -> None:
    """Say that Salvo is compiling, unless another process of this command has."""
    try:
        _notice_mark().touch(exist_ok=False)
    except FileExistsError:
        return
    except OSError:
        pass  # With nowhere to leave a mark, each process says it.
    with suppress(OSError):
        print(f"Salvo is compiling its game code for this machine. {hint}", file=sys.stderr)


def _notice_mark() -> Path:
    return Path(tempfile.gettempdir(), f"salvo-compiling-{_COMMAND_ID}")


@atexit.register
def _remove_mark() -> None:
    if _COMMAND_ID == _OWN_ID:
        with suppress(OSError):
            _notice_mark().unlink()


@contextmanager
def interrupts_between_passes() -> Iterator[None]:
    """Hold Ctrl-C until numba's next compiler pass. In LLVM's callbacks it would be swallowed."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[Callable[[], object]] = []

    class Delivery(event.Listener):
        def on_start(self, _event: object = None) -> None:
            while held:
                held.pop()()

        on_end = on_start

    # Under the lock, every pass that the listener hears of is this thread's.
    with global_compiler_lock, event.install_listener("numba:run_pass", Delivery()) as delivery:
        signal.signal(signal.SIGINT, lambda *press: held.append(partial(handler, *press)))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            delivery.on_end()
