"""Writing a file so that a crash or a full disk never leaves half of it."""

import errno
import os
import shutil
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

_BLOCK_BYTES = 2**20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PAUSES = (0.01, 0.03, 0.1, 0.3, 1, 2)  # Seconds, between tries to replace a file that is open.


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block finishes. Links are followed."""
    path = real_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    name_hash = zlib.crc32(os.fsencode(path.name))  # The name itself could make a draft's too long.
    prefix = f".partial-{name_hash:08x}-"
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
    """Raise `OSError` unless a file can grow by `size` bytes.

    It writes them and takes them back, because a disk's free space doesn't show quotas.
    """
    end = path.stat().st_size
    try:
        with _naming_if_full(path), path.open("ab") as file:
            for left in range(size, 0, -_BLOCK_BYTES):
                file.write(bytes(min(left, _BLOCK_BYTES)))
    finally:
        os.truncate(path, end)


@contextmanager
def _naming_if_full(path: Path) -> Iterator[None]:
    """Add the file's name to the error of a full disk, which a failed write leaves out."""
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


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def _remove_abandoned_drafts(folder: Path, prefix: str) -> None:
    """A killed writer leaves its draft, which has its process id in its name."""
    for draft in folder.glob(f"{prefix}*"):
        writer, _, _ = draft.name.removeprefix(prefix).partition("-")
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(draft, ignore_errors=True)
