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
from itertools import islice
from pathlib import Path
from typing import Any

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.submissions import is_generated
from salvo_gym.arena.workers.packing import Packer
from salvo_gym.players.agent_files import is_python
from salvo_gym.players.registry import (
    AgentObject,
    AgentSpec,
    BotCommand,
    ImportedAgent,
    ShippedAgent,
    SourceFile,
    StoredAgent,
)
from salvo_gym.tracebacks import is_users

MAX_FILES = 10_000
MAX_BYTES = 4 * 2**30


class Fingerprints:
    """Reads each file once, however many entrants lie beside it.

    Args:
        submitted: The Python file or the folder that each author handed in.
    """

    def __init__(self, submitted: Iterable[Path] = ()) -> None:
        self._submitted = {path.absolute() for path in submitted}
        self._digests: dict[Path, bytes] = {}

    def of(self, entrant: Entrant) -> str:
        """A checksum of the contents, and after a dash one of the files' names."""
        spec = entrant.spec
        is_path = isinstance(spec, StoredAgent | SourceFile)
        contents = hashlib.sha256(b"" if is_path else ascii(spec.name.lower()).encode())
        if isinstance(spec, ShippedAgent):
            return contents.hexdigest()[:12]
        try:
            own = [path.absolute() for path in spec.files() if path.is_file()]
            others = self._other_files(spec, own)
            for path in (*own, *others):
                contents.update(self._digest(path))
            if isinstance(spec, AgentObject | ImportedAgent):
                contents.update(_pickled_part(spec))
        except Exception:  # Any failure to read or to pickle leaves it unknown.
            return uuid.uuid4().hex[:12]
        names = hashlib.sha256(ascii(list(others.values())).encode())
        return f"{contents.hexdigest()[:12]}-{names.hexdigest()[:12]}"

    def _other_files(self, spec: AgentSpec, own: list[Path]) -> dict[Path, str]:
        """The files that it could read besides its own, each with its name within its folder."""
        if not isinstance(spec, SourceFile):
            names: dict[Path, str] = {}
            for folder in _folders_of(spec):
                names |= _names_within(folder, self._files_beside(folder, own))
        elif students_folder := self._submitted_folder(spec.path):
            class_folder = students_folder.parent
            shared = [path for path in class_folder.iterdir() if path.name.startswith("_")]
            names = _names_within(students_folder, _files_under(students_folder.iterdir()))
            names |= _names_within(class_folder, _files_under(shared))
        else:
            names = _names_within(spec.path.parent, self._files_beside(spec.path.parent, own))
        return {file: name for file, name in names.items() if file not in own}

    def _submitted_folder(self, file: Path) -> Path | None:
        return next((folder for folder in file.parents if folder in self._submitted), None)

    def _files_beside(self, folder: Path, own: list[Path]) -> Iterator[Path]:
        """A folder's files, but another author's only if Python code among them has its name.

        So a late submission doesn't make everybody else's results stale.
        """
        left_out = {path for path in self._submitted if path.parent == folder} - set(own)
        entries = [path for path in folder.iterdir() if path not in left_out]
        while entries:
            mentioned = set()
            for file in _files_under(entries):
                yield file
                if left_out and is_python(file):
                    code = file.read_text("utf-8", "replace")
                    mentioned |= {path for path in left_out if _has_word(code, path.stem)}
            left_out -= mentioned
            entries = list(mentioned)

    def _digest(self, path: Path) -> bytes:
        if path not in self._digests:
            with path.open("rb") as file:
                self._digests[path] = hashlib.file_digest(file, "sha256").digest()
        return self._digests[path]


def contents_part(fingerprint: str) -> str:
    return fingerprint.partition("-")[0]


def is_same(stored: str, current: str) -> bool:
    """Release 0.2 stored only the contents' part, which matches if it covered the same files."""
    return stored in (current, contents_part(current))


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _files_under(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if is_generated(path) or path.suffix == ".ipynb":  # An open notebook saves itself.
            continue
        if path.is_dir():
            yield from _files_under(path.iterdir())
        elif path.is_file():
            yield path


def _names_within(folder: Path, files: Iterable[Path]) -> dict[Path, str]:
    """Each file's path from the folder, in order. Too much to read raises `OverflowError`."""
    listed = list(islice(files, MAX_FILES + 1))
    if len(listed) > MAX_FILES or sum(file.stat().st_size for file in listed) > MAX_BYTES:
        raise OverflowError
    return {file: file.relative_to(folder).as_posix() for file in sorted(listed)}


def _folders_of(spec: AgentSpec) -> list[Path]:
    """Where an agent that isn't a Python file may keep its code and data."""
    match spec:
        case BotCommand(paths=paths):
            folders = [path.absolute().parent for path in paths]
            programs = set(map(Path, os.get_exec_path()))
            return [Path.cwd(), *(folder for folder in folders if folder not in programs)]
        case ImportedAgent(module=module):
            return [Path.cwd(), *_package_folders(module)]
        case AgentObject(agent=agent):
            return [Path.cwd(), *_package_folders(type(agent).__module__)]
    return []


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
