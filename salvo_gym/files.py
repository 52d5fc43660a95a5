"""Reading files as people save them, and checking and writing outputs."""

import codecs
import csv
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, AnyStr, TextIO

from filelock import FileLock, Timeout

from salvo_gym.atomic import real_path, replacing
from salvo_gym.schema import as_whole
from salvo_gym.text import printable

MEGABYTE = 2**20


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
    """`json.loads`, but `3.0` becomes an int, since many languages write 3 like that."""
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
    existing_parents = (parent for parent in real_path(path).parents if parent.exists())
    folder = next(existing_parents, path)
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
    given = [real_path(path) for path in paths if path is not None]
    existing = [path for path in inputs if path.exists()]
    for path in given:
        is_input = path.exists() and any(map(path.samefile, existing))
        if is_input or given.count(path) > 1:
            raise ValueError(f"{path.name} is named for two purposes. Choose another name for one.")


def check_outputs(
    *names: str | os.PathLike[str] | None, inputs: Iterable[Path] = (), overwrite: bool
) -> None:
    """Check a command's outputs before it does its work, so that no work is lost to a refusal."""
    paths = [Path(name) for name in names if name is not None]
    check_distinct(*paths, inputs=inputs)
    for path in paths:
        check_writable(path, overwrite=overwrite)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=2) + "\n")


def write_csv(path: Path, rows: Iterable[Iterable[object]], encoding: str = "utf-8") -> None:
    with replacing(path) as file:
        writer = csv.writer(codecs.getwriter(encoding)(file), lineterminator="\n")
        writer.writerows(map(_inert_cell, row) for row in rows)


def _inert_cell(cell: object) -> object:
    """Spreadsheets take text that begins with one of these signs for a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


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
