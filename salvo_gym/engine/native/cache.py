"""The disk cache of compiled code. Whatever goes wrong with it costs only a compilation.

numba's own notices edits to the defining file alone, and trusts its index and its files. Here a
file's name covers everything that went into the code, and a checksum covers the contents.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

from salvo_gym.atomic import replacing
from salvo_gym.engine.native.waiting import explain_wait

_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE)
_CHECKSUM_BYTES = 32


def cache_for(kernel: Callable[..., Any]) -> Any:
    try:
        return _DiskCache(kernel)
    except (RuntimeError, OSError):  # No folder is writable.
        return _NoCache()


class _DiskCache(caching.FunctionCache):
    def __init__(self, kernel: Callable[..., Any]) -> None:
        super().__init__(kernel)
        self._cache_file = _Files(Path(self._cache_path), kernel)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            explain_wait(
                "It keeps the result, so only parts that no earlier run has used need this."
            )
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        explain_wait("Set NUMBA_CACHE_DIR to a writable folder to do this only once.")


class _Files:
    """A file for each compiled version of a kernel."""

    def __init__(self, folder: Path, kernel: Callable[..., Any]) -> None:
        self._folder = folder
        self._prefix = f"{kernel.__module__}.{kernel.__name__}-{sys.implementation.cache_tag}-"
        # The sources are read now, since they may be edited before the kernel is first called.
        self._current = f"{self._prefix}{_digest_of_sources(kernel.__module__)}-"

    def load(self, key: object) -> Any:
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum = stored[:_CHECKSUM_BYTES]
            code = stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(code).digest():
                return pickle.loads(code)
        return None

    def save(self, key: object, data: object) -> None:
        for path in self._folder.glob(f"{self._prefix}*"):  # Delete the code of older sources.
            if not path.name.startswith(self._current):
                path.unlink(missing_ok=True)
        code = serialize.dumps(data)
        with replacing(self._path(key)) as file:
            file.write(hashlib.sha256(code).digest() + code)

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._current}{_digest(key)}.nbc"


@cache
def _digest_of_sources(module: str) -> str:
    """A hash of a module, and of all that it imports from its package or Salvo, at any depth."""
    packages = {"salvo_gym", module.partition(".")[0]}
    found = {module}
    unread = [module]
    while unread:
        imported = {name for name in _imports(unread.pop()) if name.partition(".")[0] in packages}
        unread += imported - found
        found |= imported
    sources = [_source(name) for name in sorted(found)]
    return _digest((numba.__version__, llvmlite.__version__, sources))


@cache
def _imports(module: str) -> set[str]:
    names = set()
    for parent, members in _IMPORT.findall(_source(module)):
        names.add(parent)
        # A name after `from parent import` may be a module too.
        names.update(f"{parent}.{member}" for member in re.findall(r"\w+", members))
    return names & sys.modules.keys()


@cache
def _source(module: str) -> str:
    loader: Any = sys.modules[module].__loader__
    return str(loader.get_source(module))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
