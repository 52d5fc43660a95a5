"""A JSON Lines file of a model's calls, from which an interrupted run goes on."""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import FileLock
from pydantic import BaseModel

from salvo_gym.files import check_format, check_writable, parse_json
from salvo_gym.schema import validated

FORMAT = 1
_LINE_START = b'{"format": '

_threads_lock = threading.Lock()  # Threads would otherwise poll for the file's lock.


class Question(NamedTuple):
    """One call. Two games may have the same prompt, and each gets a reply of its own.

    Attributes:
        game: The player's stream in hex, which stays the same through a game.
        turn: From 1.
        retry: 0 for a move's first call.
    """

    game: str
    turn: int
    retry: int
    prompt: str

    def digest(self) -> bytes:
        return hashlib.sha256(json.dumps(self).encode()).digest()


class _Line(BaseModel):
    model: str
    game: str
    turn: int
    retry: int
    prompt: str
    reply: str | None


class Transcript:
    """The replies of one model. Several threads and processes may share the file."""

    def __init__(self, path: str | os.PathLike[str], model: str) -> None:
        self._path = Path(path).expanduser().absolute()
        self._model = model
        self._forget()
        check_writable(self._path, overwrite=True)
        self.refresh()  # A file that can't be used is refused before any call.

    def refresh(self) -> None:
        """Read what other writers have added."""
        with self._opened():
            pass

    def reply(self, question: Question, respond: Callable[[str], str | None]) -> str | None:
        """The stored reply. If there is none, the model is asked and its reply is stored."""
        digest = question.digest()
        if digest in self._replies:
            return self._replies[digest]
        reply = respond(question.prompt)
        line = {"format": FORMAT, "model": self._model, **question._asdict(), "reply": reply}
        with self._opened() as file:
            file.write(json.dumps(line).encode() + b"\n")
            # If the question was asked twice at once, the first reply counts, as on resuming.
            return self._replies.setdefault(digest, reply)

    def _forget(self) -> None:
        self._replies: dict[bytes, str | None] = {}  # By their questions' digests.
        self._bytes_read = 0
        self._lines_read = 0

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """The file, locked and ready for appending, once its new lines have been read."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"))
        with _threads_lock, lock, self._path.open("a+b") as file:
            if file.seek(0, os.SEEK_END) < self._bytes_read:  # The user has started it afresh.
                self._forget()
            self._read_new_lines(file)
            yield file

    def _read_new_lines(self, file: BinaryIO) -> None:
        file.seek(self._bytes_read)
        while line := file.readline():
            if _is_torn(line):
                file.truncate(self._bytes_read)
                return
            self._take(line)
            if not line.endswith(b"\n"):
                file.write(b"\n")
            self._bytes_read = file.tell()
            self._lines_read += 1

    def _take(self, line: bytes) -> None:
        source = f"Line {self._lines_read + 1} of the transcript {self._path}"
        try:
            text = line.decode("utf-8-sig")
            if not text.strip():
                return
            document = parse_json(text)
        except ValueError as error:
            raise ValueError(f"{source} is not JSON in UTF-8 ({error}).") from error
        check_format(document, FORMAT, source)
        stored = validated(_Line, document, source)
        if stored.model != self._model:
            raise ValueError(
                f"{source} is from the model {stored.model!r:.80}, not {self._model!r:.80}. "
                "Give each model a file of its own."
            )
        question = Question(stored.game, stored.turn, stored.retry, stored.prompt)
        self._replies.setdefault(question.digest(), stored.reply)


def _is_torn(line: bytes) -> bool:
    """Whether this is the start of a line whose writer was killed, or ran out of room."""
    if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        parse_json(line)
    except ValueError:
        return True
    return False
