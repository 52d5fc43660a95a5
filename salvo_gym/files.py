"""Reading files as people save them, and writing them without ever leaving half of one."""

import codecs
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from salvo_gym.schema import as_whole

MEGABYTE = 2**20


def read_bytes(path: Path, what: str, limit: int) -> bytes:
    """A file's contents, or a `ValueError` that calls it `what`, as in "the recipe"."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ValueError(f"Can't read {what} {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise ValueError(f"Can't read {what} {path}: the limit is {limit / MEGABYTE:g} MB.")
    return data


def read_text(path: Path, what: str, limit: int) -> str:
    """UTF-8, or UTF-16 with a byte-order mark, with any line ends."""
    data = read_bytes(path, what, limit)
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        raise ValueError(f"Can't read {what} {path}: it is not UTF-8 text.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(first_bytes: bytes) -> str:
    is_wide = first_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if is_wide else "utf-8-sig"


def read_json(path: Path, what: str, limit: int) -> Any:
    text = read_text(path, what, limit)
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(f"Can't read {what} {path}: it is not valid JSON ({error}).") from error


def parse_json(text: str) -> Any:
    """Many languages have one kind of number, and write 3 as `3.0`."""
    try:
        return json.loads(text, parse_float=lambda digits: as_whole(float(digits)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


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
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"Can't write {path}: {folder} is not a folder that can be written to.")
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"Can't write {path}: it exists, and is not a file.")
    if path.stat().st_size and not overwrite:
        raise ValueError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")


def check_distinct(*paths: Path | None) -> None:
    """Refuse an output that would replace an input, or another output."""
    given = [path.resolve() for path in paths if path is not None]
    for path in given:
        if given.count(path) > 1:
            raise ValueError(f"{path.name} is named for two purposes. Choose another name for one.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=2) + "\n")
