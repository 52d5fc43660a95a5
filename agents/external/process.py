"""A subprocess that answers each line of JSON with one line of JSON, or is refused."""

import json
import os
import selectors
import signal
import subprocess
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

REPLY_LIMIT = 65_536  # Bytes.

_GRACE_SECONDS = 1.0
_LAST_WORDS = 150  # How much of standard error a refusal quotes.


class BotProcess:
    """Misbehaviour raises `ValueError`, and silence `TimeoutError`. Nothing here can block."""

    def __init__(self, arguments: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        # A group of its own lets whatever it starts be stopped with it.
        self._process = process = subprocess.Popen(
            arguments, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        self.kill = weakref.finalize(self, _kill, process)
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._input, self._output, self._errors = process.stdin, process.stdout, process.stderr
        for stream in (self._input, self._output, self._errors):
            os.set_blocking(stream.fileno(), False)
        self._last_words = b""
        self._seconds_waited = 0.0

    def ask(self, message: dict[str, Any], timeout: float) -> dict[str, Any]:
        if unasked := (self._output.read(REPLY_LIMIT) or b"").strip():
            raise ValueError(f"It wrote {_quote(unasked)} without being asked.")
        start = time.monotonic()
        output = self._exchange(json.dumps(message).encode() + b"\n", start + timeout)
        self._seconds_waited += time.monotonic() - start
        if output is None:
            raise TimeoutError(f"It didn't reply within {timeout:g} seconds.")
        try:
            reply = json.loads(output.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise ValueError(f"It replied {_quote(output)}, which is not one JSON object.")
        return reply

    def cpu_seconds(self) -> float:
        """The CPU time of the process and its children. Without `/proc`, the time waited for it."""
        if not Path("/proc/self/stat").exists():
            return self._seconds_waited
        return _ticks(self._process.pid) / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        """End its input, and give it a moment to leave by itself."""
        self._input.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        self.kill()

    def _exchange(self, unsent: bytes, deadline: float) -> bytes | None:
        """Send a line, and gather output until that ends a line that isn't blank."""
        output = b""
        with selectors.DefaultSelector() as selector:
            selector.register(self._input, selectors.EVENT_WRITE)
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._errors, selectors.EVENT_READ)
            while unsent or b"\n" not in output.lstrip():
                if (seconds_left := deadline - time.monotonic()) <= 0:
                    return None
                for key, _ in selector.select(seconds_left):
                    if key.fileobj is self._output:
                        output += self._read_output(REPLY_LIMIT - len(output))
                    elif key.fileobj is self._errors:
                        if not self._read_errors():
                            selector.unregister(self._errors)
                    elif not (unsent := self._write(unsent)):
                        selector.unregister(self._input)
        return output

    def _write(self, data: bytes) -> bytes:
        """Write what fits, and return the rest."""
        try:
            return data[self._input.write(data) or 0 :]
        except BrokenPipeError:
            raise self._departure() from None

    def _read_output(self, room: int) -> bytes:
        data = self._output.read(room + 1)
        if not data:
            raise self._departure()
        if len(data) > room:
            raise ValueError(f"Its reply is over the limit of {REPLY_LIMIT:,} bytes.")
        return data

    def _read_errors(self) -> bool:
        data = self._errors.read(REPLY_LIMIT) or b""
        self._last_words = (self._last_words + data)[-_LAST_WORDS:]
        return bool(data)

    def _departure(self) -> ValueError:
        try:
            what = f"It exited with status {self._process.wait(_GRACE_SECONDS)}."
        except subprocess.TimeoutExpired:
            what = "It closed its input or its output."
        self._read_errors()
        lines = self._last_words.decode(errors="replace").strip().splitlines()
        return ValueError(f"{what} Its last words: {lines[-1]!r}" if lines else what)


def _quote(output: bytes) -> str:
    return repr(output.strip()[:80].decode(errors="replace"))


def _ticks(pid: int) -> int:
    """See proc(5). Fields 14 to 17 are the times of a process and of its finished children."""
    ticks = 0
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        ticks += sum(map(int, fields[11:15]))
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        ticks += sum(_ticks(int(child)) for child in children)
    return ticks


def _kill(process: "subprocess.Popen[bytes]") -> None:
    # Leaving the `Popen` closes its pipes and reaps it.
    with process, suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
