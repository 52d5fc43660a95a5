"""A subprocess that answers each line of JSON with one line of JSON, or is refused."""

import codecs
import json
import os
import selectors
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import IO, Any, cast

from salvo_gym.files import parse_json
from salvo_gym.processes import GRACE_SECONDS, POLL_SECONDS, ProcessTree
from salvo_gym.text import printable

REPLY_LIMIT = 65_536  # Bytes.

_ERRORS_KEPT = 16_384  # Characters, from the end of standard error.
_LAST_WORDS = 200  # How much of those a refusal quotes.


class BotProcess(ProcessTree):
    """Misbehaviour raises `ValueError`, and silence `TimeoutError`. Nothing here can block.

    What it writes to standard error is passed on to `sys.stderr`, as an agent's own prints are.
    """

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__(arguments, errors=subprocess.PIPE, buffering=0, adopts_orphans=True)
        self._errors = cast(IO[bytes], self.root.stderr)
        for stream in (self.input, self.output, self._errors):
            os.set_blocking(stream.fileno(), False)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.last_errors = ""

    def close(self) -> None:
        # Closing takes the pipe with it, and a bot may have something to say as it leaves.
        with os.fdopen(os.dup(self._errors.fileno()), "rb", buffering=0) as self._errors:
            super().close()
            self._read_errors()

    def ask(self, message: dict[str, Any], timeout: float) -> dict[str, Any]:
        unasked = (self.output.read(REPLY_LIMIT) or b"").strip()
        if unasked:
            raise ValueError(f"It wrote {_quote(unasked)} without being asked.")
        line = json.dumps(message).encode() + b"\n"
        output = self._exchange(line, deadline=time.monotonic() + timeout)
        self.check_clock()
        if output is None:
            raise TimeoutError(f"It didn't reply within {timeout:g} seconds.")
        try:
            reply = parse_json(output)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise ValueError(f"It replied {_quote(output)}, which is not one JSON object.")
        return reply

    def _exchange(self, unsent: bytes, deadline: float) -> bytes | None:
        """Send a line, and read up to the end of a line that isn't blank. `None` is a timeout."""
        output = b""
        with selectors.DefaultSelector() as selector:
            selector.register(self.input, selectors.EVENT_WRITE)
            selector.register(self.output, selectors.EVENT_READ)
            selector.register(self._errors, selectors.EVENT_READ)
            while unsent or b"\n" not in output.lstrip():
                seconds_left = deadline - time.monotonic()
                if seconds_left <= 0:
                    return None
                self.check_clock()
                for key, _ in selector.select(min(seconds_left, POLL_SECONDS)):
                    if key.fileobj is self.output:
                        output += self._read_output(REPLY_LIMIT - len(output))
                    elif key.fileobj is self._errors:
                        if not self._read_errors():
                            selector.unregister(self._errors)
                    else:
                        unsent = self._write(unsent)
                        if not unsent:
                            selector.unregister(self.input)
        return output

    def _write(self, data: bytes) -> bytes:
        """Write what fits, and return the rest."""
        try:
            written = self.input.write(data) or 0
        except BrokenPipeError:
            raise self._departure() from None
        return data[written:]

    def _read_output(self, room: int) -> bytes:
        data = self.output.read(room + 1)
        if not data:
            raise self._departure()
        if len(data) > room:
            raise ValueError(f"Its reply is over the limit of {REPLY_LIMIT:,} bytes.")
        return data

    def _read_errors(self) -> bool:
        """Pass on and keep what it has written to standard error. Return whether there was any."""
        data = self._errors.read(REPLY_LIMIT) or b""
        text = self._decoder.decode(data).replace("\r", "")
        sys.stderr.write("\n".join(map(printable, text.split("\n"))))
        self.last_errors = (self.last_errors + text)[-_ERRORS_KEPT:]
        return bool(data)

    def _departure(self) -> ValueError:
        """The error for a bot that has gone, with the end of what it wrote to standard error."""
        try:
            what = f"It exited with status {self.root.wait(GRACE_SECONDS)}."
        except subprocess.TimeoutExpired:
            what = "It closed its input or its output."
        self._read_errors()
        # Every common language indents the frames of a stack trace, and not the error itself.
        lines = self.last_errors.splitlines()
        words = " / ".join(line for line in lines if line[:1].strip())[-_LAST_WORDS:]
        return ValueError(f"{what} Its last words: {words!r}" if words else what)


def _quote(output: bytes) -> str:
    return repr(output.strip()[:80].decode(errors="replace"))
