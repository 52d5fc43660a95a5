"""The disk cache of compiled code. Whatever goes wrong with it costs only a compilation.

numba's own notices edits to the defining file alone, and trusts its index and its files. Here a
file's name covers everything that went into the code, and a checksum covers the contents.
"""

import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)", re.MULTILINE)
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
            _explain_wait("Later runs start at once.")
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _explain_wait("Set NUMBA_CACHE_DIR to a writable folder to do this only once.")


class _Files:
    """A file for each compiled version of a kernel."""

    def __init__(self, folder: Path, kernel: Callable[..., Any]) -> None:
        self._folder, self._module = folder, kernel.__module__
        name = f"{kernel.__module__}.{kernel.__name__}"
        self._prefix = f"{name}-{sys.implementation.cache_tag}-"

    def load(self, key: object) -> Any:
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(code).digest():
                return pickle.loads(code)
        return None

    def save(self, key: object, data: object) -> None:
        for path in self._folder.glob(f"{self._prefix}*"):
            if not path.name.startswith(self._current):
                path.unlink(missing_ok=True)
        code, draft = serialize.dumps(data), self._folder / f"{self._current}{uuid.uuid4().hex}"
        try:
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return self._folder / f"{self._current}{_digest(key)}.nbc"

    @cached_property
    def _current(self) -> str:
        """How the names begin for the sources as they are now."""
        sources = [_source(module) for module in sorted(_reachable_from(self._module))]
        return f"{self._prefix}{_digest((numba.__version__, llvmlite.__version__, sources))}-"


def _reachable_from(module: str) -> set[str]:
    """A kernel can read only what its module imports from the same package, however indirectly."""
    packages = {"salvo_gym", module.partition(".")[0]}
    found, unread = {module}, [module]
    while unread:
        for name in _IMPORT.findall(_source(unread.pop())):
            if name.partition(".")[0] in packages and name not in found:
                found.add(name)
                unread.append(name)
    return found


@cache
def _source(module: str) -> str:
    loader: Any = sys.modules[module].__loader__ if module in sys.modules else None
    return str((loader or find_spec(module).loader).get_source(module))  # type: ignore[union-attr]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@cache
def _explain_wait(hint: str) -> None:
    print(f"Salvo is compiling its game code for this machine. {hint}", file=sys.stderr)
