"""Telling whether an entrant has changed since it played.

A fingerprint covers every file that the entrant could read from its folder, and an object's
pickle. Where those can't all be read, it is random, so that the entrant counts as changed.
"""

import hashlib
import importlib.util
import io
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.workers.packing import Packer
from salvo_gym.players.agent_files import is_python, may_hold_data
from salvo_gym.players.registry import (
    AgentObject,
    BotCommand,
    ImportedAgent,
    ShippedAgent,
    SourceFile,
    StoredAgent,
)
from salvo_gym.tracebacks import is_users

MAX_FILES = 10_000
MAX_BYTES = 4 * 2**30

_NO_DATA = (".DS_Store", ".lock", "Thumbs.db", ".ipynb")  # They change by themselves.


class Fingerprints:
    """Reads each file once, however many entrants lie beside it.

    Args:
        submitted: The Python file or the folder that each author handed in.
    """

    def __init__(self, submitted: Iterable[Path] = ()) -> None:
        self._submitted = {path.absolute() for path in submitted}
        self._digests: dict[Path, bytes] = {}

    def of(self, entrant: Entrant) -> str:
        """A checksum of the contents, and after a dash one of the files' names.

        Release 0.2 stored only the first, which matches if it covered the same files.
        """
        spec = entrant.spec
        is_path = isinstance(spec, StoredAgent | SourceFile)
        contents = hashlib.sha256(b"" if is_path else ascii(spec.name.lower()).encode())
        if isinstance(spec, ShippedAgent):
            return contents.hexdigest()[:12]
        try:
            own = [path.absolute() for path in spec.files() if path.is_file()]
            others = self._other_files(entrant, own)
            for path in (*own, *others):
                contents.update(self._digest(path))
            if isinstance(spec, AgentObject | ImportedAgent):
                contents.update(_pickled_part(spec))
        except Exception:  # Any failure to read or to pickle leaves it unknown.
            return uuid.uuid4().hex[:12]
        names = hashlib.sha256(ascii(list(others.values())).encode())
        return f"{contents.hexdigest()[:12]}-{names.hexdigest()[:12]}"

    def _other_files(self, entrant: Entrant, own: list[Path]) -> dict[Path, str]:
        """The files that it could read besides its own, each with its name within its folder."""
        names: dict[Path, str] = {}
        for folder in self._folders(entrant):
            files = list(islice(self._readable(folder, own), MAX_FILES + 1))
            if len(files) > MAX_FILES or sum(file.stat().st_size for file in files) > MAX_BYTES:
                raise OverflowError
            names |= {file: file.relative_to(folder).as_posix() for file in sorted(files)}
        return {file: name for file, name in names.items() if file not in own}

    def _folders(self, entrant: Entrant) -> list[Path]:
        match entrant.spec:
            case SourceFile(path=path):
                handed_in = [folder for folder in path.parents if folder in self._submitted]
                return handed_in[:1] or [path.parent]
            case BotCommand(paths=paths):
                folders = [path.absolute().parent for path in paths]
                programs = set(map(Path, os.get_exec_path()))
                return [Path.cwd(), *(folder for folder in folders if folder not in programs)]
            case ImportedAgent(module=module):
                return [Path.cwd(), *_package_folders(module)]
            case AgentObject(agent=agent):
                return [Path.cwd(), *_package_folders(type(agent).__module__)]
        return []

    def _readable(self, folder: Path, own: list[Path]) -> Iterator[Path]:
        """Another author's submission counts only if Python code that counts has its name."""
        unnamed = {path for path in self._submitted if path.parent == folder} - set(own)
        files = chain(own, _files_in(folder, unnamed.copy()))
        while True:
            named = set()
            for file in files:
                if file.is_relative_to(folder):
                    yield file
                if unnamed and is_python(file):
                    text = file.read_text("utf-8", "replace")
                    named |= {path for path in unnamed if _has_word(text, path.stem)}
            if not named:
                return
            unnamed -= named
            files = chain(*(_files_in(path, set()) if path.is_dir() else [path] for path in named))

    def _digest(self, path: Path) -> bytes:
        if path not in self._digests:
            with path.open("rb") as file:
                self._digests[path] = hashlib.file_digest(file, "sha256").digest()
        return self._digests[path]


def is_same(stored: str, current: str) -> bool:
    return stored in (current, current.partition("-")[0])


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _files_in(folder: Path, left_out: set[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path in left_out or path.name.endswith(_NO_DATA):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and may_hold_data(path):
            yield from _files_in(path, left_out)


def _package_folders(module: str) -> list[Path]:
    """The folder of a module's outermost package, or else of the user's own module."""
    outermost = module.partition(".")[0]
    if outermost in ("__main__", "salvo_gym"):
        return []
    spec = importlib.util.find_spec(outermost)
    if spec and spec.submodule_search_locations:
        return [Path(folder).absolute() for folder in spec.submodule_search_locations]
    if spec and spec.origin and spec.has_location and is_users(spec.origin):
        return [Path(spec.origin).absolute().parent]
    return []


def _pickled_part(spec: AgentObject | ImportedAgent) -> bytes:
    value = spec.agent if isinstance(spec, AgentObject) else spec.from_script
    if isinstance(spec, ImportedAgent) and not value:
        return b""
    file = io.BytesIO()
    _StablePacker(file).dump(value)
    return file.getvalue()


class _StablePacker(Packer):
    """cloudpickle gives each of a script's classes a random id, which this leaves out."""

    def reducer_override(self, value: Any) -> object:
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            attributes = reduced[2]
            return tuple, ((value.__qualname__, value.__bases__),), attributes
        return reduced
