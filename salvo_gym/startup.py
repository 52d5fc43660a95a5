"""Lets Ctrl-C end the `salvo` command quietly while it loads.

The command can't run a line of its own until the package is imported, so the package imports this
first. It does nothing in any other program.
"""

import os
import signal
import sys

INTERRUPTED = 130
STOPPED = "Stopped."


def finish() -> None:
    """From now on there may be work to keep, so Ctrl-C raises `KeyboardInterrupt` again."""
    if signal.getsignal(signal.SIGINT) is _stop:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _stop(*_: object) -> None:
    # An exception wouldn't do: a library that is being imported may swallow it, or raise another.
    print(STOPPED, file=sys.stderr, flush=True)
    os._exit(INTERRUPTED)


def _is_command() -> bool:
    """Whether Python was asked to run the script `salvo`, or `-m salvo_gym`."""
    program = "".join(sys.orig_argv[-len(sys.argv) :][:1])
    return os.path.basename(program) in ("salvo", "salvo.exe", "salvo_gym")  # noqa: PTH119


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _stop)
