"""Lets Ctrl-C end the `salvo` command quietly while it loads.

The command can't run a line of its own until the package is imported, so the package imports this
first. It does nothing in any other program.
"""

import os
import signal
import sys
from types import FrameType

INTERRUPTED = 130
STOPPED = "Stopped."
_TORCH_IMPORT = ("torch", "<module>")

_is_running = False


def finish() -> None:
    """From now on there may be work to keep, so Ctrl-C raises `KeyboardInterrupt` as usual."""
    global _is_running
    _is_running = True


def _interrupt(_signal: int, frame: FrameType | None) -> None:
    if _is_running and not _is_importing_torch(frame):
        raise KeyboardInterrupt
    # A library that is being imported may swallow an exception, and torch may crash on one.
    print(STOPPED, file=sys.stderr, flush=True)
    os._exit(INTERRUPTED)


def _is_importing_torch(frame: FrameType | None) -> bool:
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != _TORCH_IMPORT:
        frame = frame.f_back
    return frame is not None


def _is_command() -> bool:
    """Whether Python was asked to run the script `salvo`, or `-m salvo_gym`."""
    program = "".join(sys.orig_argv[-len(sys.argv) :][:1])
    return os.path.basename(program) in ("salvo", "salvo.exe", "salvo_gym")  # noqa: PTH119


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _interrupt)
