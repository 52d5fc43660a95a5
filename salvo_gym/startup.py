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
    while frame:
        if frame.f_globals.get("__name__") == "torch" and frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False


def _is_command() -> bool:
    """Whether Python was asked to run the script `salvo`, or `-m salvo_gym`."""
    # `sys.argv` lacks the interpreter and its options, and says only "-m" while a module loads.
    command = sys.orig_argv[-len(sys.argv) :]
    program = command[0] if command else ""
    return os.path.basename(program) in ("salvo", "salvo.exe", "salvo_gym")  # noqa: PTH119


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _interrupt)
