"""Keeping what an agent prints."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

LOG_LIMIT = 16_000  # Bytes.


class _Tap(io.RawIOBase):
    """One stream serves every agent, since `logging` keeps the first that it is given."""

    log: bytearray | None = None
    name = "<log>"

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.log is not None:
            self.log += data[: LOG_LIMIT - len(self.log)]
        elif sys.stderr is not _STREAM:
            sys.stderr.write(bytes(data).decode(errors="replace"))
        return len(data)

    def fileno(self) -> int:
        return 2

    def close(self) -> None:
        """The next agent needs it."""


_TAP = _Tap()
_STREAM = io.TextIOWrapper(_TAP, "utf-8", "replace", write_through=True)


@contextmanager
def logging_to(log: bytearray) -> Iterator[None]:
    """Add standard output and standard error to `log`, until that is full."""
    earlier = _TAP.log
    _TAP.log = log
    try:
        with redirect_stdout(_STREAM), redirect_stderr(_STREAM):
            yield
    finally:
        _TAP.log = earlier
