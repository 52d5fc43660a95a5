"""Where in a user's own code an error arose."""

import os
import site
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from salvo_gym.text import printable

_HERE = Path(__file__).parent
_SALVO = (_HERE, _HERE.with_name("agents"), _HERE.with_name("training"))
_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_NOT_THE_USERS = ("<", *(f"{folder}{os.sep}" for folder in (*_SALVO, *_LIBRARIES)))
_REASON_LIMIT = 300
_TRACEBACK_LIMIT = 4000


@contextmanager
def locating_errors() -> Iterator[None]:
    """Turn `sys.exit` into an error. Add the user's file and line to those that commands print."""
    try:
        yield
    except SystemExit as stop:  # It would end the caller's program, perhaps as a success.
        raise ValueError(f"An agent called sys.exit({stop.code!r}){place_of(stop)}.") from stop
    except (ValueError, OSError) as error:
        place = place_of(error).strip()
        if place and place not in getattr(error, "__notes__", ()):
            error.add_note(place)
        raise


def reason_of(error: BaseException) -> str:
    """One line: `KeyError: 3 (mine.py, line 17)`. A `ChildProcessError` explains itself."""
    if isinstance(error, ChildProcessError):
        return printable(str(error)[: 3 * _REASON_LIMIT])
    message = error.msg if isinstance(error, SyntaxError) else error
    reason = f"{type(error).__name__}: {message}".removesuffix(": ")
    return printable(reason[:_REASON_LIMIT] + place_of(error))


def place_of(error: BaseException) -> str:
    """` (FILE, line N)` for the innermost line that is the user's, or nothing if none is."""
    lines = [(frame.f_code.co_filename, n) for frame, n in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        lines.append((error.filename, error.lineno))
    for file, line in reversed(lines):
        if is_users(file):
            return f" ({_relative(file)}, line {line})"
    return ""


def is_users(file: str) -> bool:
    return not file.startswith(_NOT_THE_USERS)


def traceback_of(error: BaseException) -> str:
    """From the user's outermost frame on. A `ChildProcessError` has the other process's."""
    if isinstance(error, ChildProcessError):
        return tidy("\n".join(getattr(error, "__notes__", ())))
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = dropwhile(lambda frame: not is_users(frame.filename), trace.stack)
    return tidy("".join(trace.format()))


def tidy(text: str, limit: int = _TRACEBACK_LIMIT) -> str:
    """The end of a traceback or a log, fit to be shown."""
    end = _relative(text)[-limit:]
    return "\n".join(printable(line) for line in end.splitlines())


def _relative(text: str) -> str:
    folder = Path.cwd()
    return text if folder == folder.parent else text.replace(f"{folder}{os.sep}", "")
