"""Reading files as people save them, and writing them without ever leaving half of one."""

import errno
import io
import json
import os
import shutil
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, AnyStr, BinaryIO, TextIO

import psutil
from filelock import FileLock, Timeout

from salvo_gym.schema import as_whole

MEGABYTE = 2**20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 2)  # Seconds, between tries to replace a file that is open.


@contextmanager
def reading(path: Path, what: str) -> Iterator[io.BufferedReader]:
    """An open file. Failures are `ValueError`s that call it `what`, as in "the recipe"."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise ValueError(f"Can't read {what} {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise ValueError(f"Can't read {what} {path}: it is not UTF-8 text.") from error


@contextmanager
def reading_text(path: Path, what: str) -> Iterator[TextIO]:
    """UTF-8 or UTF-16, with or without a byte-order mark, and with any line ends."""
    with (
        reading(path, what) as file,
        io.TextIOWrapper(file, json.detect_encoding(file.peek(4))) as text,
    ):
        yield text


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    with reading(path, what) as file:
        return _within(limit, file.read(limit + 1), f"{what} {path}")


def read_text(path: Path, what: str, limit: int) -> str:
    with reading_text(path, what) as file:
        return _within(limit, file.read(limit + 1), f"{what} {path}")


def _within(limit: int, contents: AnyStr, source: str) -> AnyStr:
    if len(contents) > limit:
        raise ValueError(f"Can't read {source}: the limit is {limit / MEGABYTE:g} MB.")
    return contents


def read_json(path: Path, what: str, limit: int) -> Any:
    text = read_text(path, what, limit)
    if not text.strip():
        raise ValueError(f"Can't read {what} {path}: it is empty.")
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(
            f"Can't read {what} {path}: it is not valid JSON ({error}). "
            "JSON has no comments, no comma after a last item, and no text around it."
        ) from error


def parse_json(text: str | bytes) -> Any:
    """Many languages have one kind of number, and write 3 as `3.0`."""
    try:
        return json.loads(text, parse_float=lambda digits: as_whole(float(digits)))
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", "", 0) from None


def check_format(document: Any, newest: int, source: str) -> None:
    """Refuse a stored document that has no version, or one from a later release."""
    version = document.get("format") if isinstance(document, dict) else None
    if version is None:
        raise ValueError(f'{source} has no "format" version, so it is not a file of this kind.')
    if type(version) is not int or version < 1:
        raise ValueError(f'{source} needs a whole number from 1 as "format", not {version!r:.40}.')
    if version > newest:
        raise ValueError(f"{source} has format {version}, and needs a newer release of Salvo.")


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse to replace anything but a file, or, unless asked, a file with something in it."""
    folder = next((parent for parent in _target(path).parents if parent.exists()), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"Can't write {path}: {folder} is not a folder that can be written to.")
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"Can't write {path}: it exists, and is not a file.")
    if path.stat().st_size and not overwrite:
        raise ValueError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")


def check_distinct(*paths: Path | None, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that would replace an input, or another output."""
    given = [_target(path) for path in paths if path is not None]
    existing = [path for path in inputs if path.exists()]
    for path in given:
        if given.count(path) > 1 or (path.exists() and any(map(path.samefile, existing))):
            raise ValueError(f"{path.name} is named for two purposes. Choose another name for one.")


def check_outputs(
    *names: str | os.PathLike[str] | None, inputs: Iterable[Path] = (), overwrite: bool
) -> None:
    """Refuse before the work what would be refused after it."""
    paths = [Path(name) for name in names if name is not None]
    check_distinct(*paths, inputs=inputs)
    for path in paths:
        check_writable(path, overwrite=overwrite)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block finishes. Links are followed."""
    path = _target(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".partial-{zlib.crc32(os.fsencode(path.name)):08x}-"
    _remove_abandoned_drafts(path.parent, prefix)
    with (
        _naming_if_full(path),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=f"{prefix}{os.getpid()}-") as folder,
    ):
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # There may be no old file, or no permissions on this disk.
            shutil.copymode(path, draft)
        _put_in_place(draft, path)


def check_room(path: Path, size: int) -> None:
    """Raise `OSError` unless a file can grow by `size` bytes. Only trying shows every quota."""
    end = path.stat().st_size
    try:
        with _naming_if_full(path), path.open("ab") as file:
            file.writelines(bytes(min(MEGABYTE, left)) for left in range(size, 0, -MEGABYTE))
    finally:
        os.truncate(path, end)


@contextmanager
def _naming_if_full(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            error.filename = str(path)
        raise


def _put_in_place(draft: Path, path: Path) -> None:
    """Windows refuses to replace a file while another program has it open."""
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        with suppress(PermissionError):
            draft.replace(path)
            return
    kept = draft.rename(path.with_stem(f"{path.stem}-{uuid.uuid4().hex[:8]}"))
    raise PermissionError(
        f"Can't replace {path}, which another program may have open. The new one is {kept.name}."
    )


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def _remove_abandoned_drafts(folder: Path, prefix: str) -> None:
    """A killed writer leaves its draft, which has its process id in its name."""
    for draft in folder.glob(f"{prefix}*"):
        writer = draft.name.removeprefix(prefix).partition("-")[0]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(draft, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=2) + "\n")


@contextmanager
def locked(folder: Path, activity: str) -> Iterator[None]:
    """Make a folder, and keep other processes from working in it meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another process is {activity} in {folder}.") from None
    with lock:
        yield
