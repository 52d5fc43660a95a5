"""The project's compiler decorators, with a disk cache that notices edits to any kernel."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import register_jitable

from salvo_gym.engine.native.linking import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[2]
_HELPER = {"_nrt": False, "error_model": "numpy", "pipeline_class": HelperCompiler}


def jit(function: Function) -> Function:
    """Compile a function for other kernels to call. It can't allocate, so it counts no refs."""
    return cast(Function, register_jitable(**_HELPER)(function))


def inline(function: Function) -> Function:
    """As `jit`, for small hot functions: always inlined, at some cost in compile time."""
    compiler = register_jitable(**_HELPER, forceinline=True)
    return cast(Function, compiler(function))


def entry(function: Function) -> Function:
    """As `jit`, for Python to call. It releases the GIL and is cached on disk."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    kernel = numba.njit(_nrt=False, **options)(function)
    try:
        kernel._cache = _DiskCache(function)
    except RuntimeError:  # No folder is writable.
        kernel._cache = _NoCache()
    return cast(Function, kernel)


def bound(kernel: Any, *arguments: Any) -> Callable[[], Any]:
    """A call of an entry with fixed arguments, whose types numba then needn't look up each time."""
    return partial(kernel.compile(tuple(map(numba.typeof, arguments))), *arguments)


class _DiskCache(caching.FunctionCache):
    """numba stamps a cache with the defining file alone, which misses an edited callee."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest_of_kernels(Path(function.__code__.co_filename).parent)
        self._cache_file = caching.IndexDataCacheFile(
            self._cache_path, self._impl.filename_base, stamp
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _explain_wait("Later runs start at once.")
        return compiled


class _NoCache(caching.NullCache):
    def load_overload(self, sig: Any, target_context: Any) -> None:
        _explain_wait("Set NUMBA_CACHE_DIR to a writable folder to do this only once.")


@cache
def _explain_wait(advice: str) -> None:
    print(f"Salvo is compiling its game code for this machine. {advice}", file=sys.stderr)


@cache
def _digest_of_kernels(folder: Path) -> str:
    """Hash the sources that a kernel in `folder` can call: its own and the layers below."""
    folders = {folder, _PACKAGE / "engine"}
    if folder.name != "engine":
        folders.add(_PACKAGE / "players")
    sources = sorted(path.read_bytes() for top in folders for path in top.rglob("*.py"))
    kernels = [source for source in sources if b"engine.native" in source or b"numba" in source]
    return hashlib.sha256(b"".join(kernels)).hexdigest()
