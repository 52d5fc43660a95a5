"""The project's compiler decorators."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import register_jitable

from salvo_gym.engine.native.cache import cache_for
from salvo_gym.engine.native.linking import EntryCompiler, HelperCompiler
from salvo_gym.engine.native.waiting import interrupts_between_passes

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels can't allocate, so they count no references, and have no array expressions to rewrite.
_OPTIONS = {"_nrt": False, "no_rewrites": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def jit(function: Function) -> Function:
    """Compile a function for other kernels to call."""
    return cast(Function, register_jitable(**_OPTIONS, pipeline_class=HelperCompiler)(function))


def inline(function: Function) -> Function:
    """As `jit`, for small hot functions: always inlined, at some cost in compile time."""
    compiler = register_jitable(**_OPTIONS, pipeline_class=HelperCompiler, forceinline=True)
    return cast(Function, compiler(function))


def entry(function: Function) -> Function:
    """As `jit`, for Python to call. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_to_interpret)
    kernel = numba.njit(**_OPTIONS, nogil=True, pipeline_class=EntryCompiler)(function)
    kernel._cache = cache_for(function)
    kernel.compile = interrupts_between_passes()(kernel.compile)
    return cast(Function, kernel)


def bound(kernel: Any, *arguments: object) -> Callable[[], None]:
    """A call of an entry with fixed arguments, whose types numba then needn't look up each time."""
    return partial(kernel.compile(tuple(map(numba.typeof, arguments))), *arguments)


def _refuse_to_interpret(*_arguments: object) -> NoReturn:
    raise ValueError("Salvo's engine runs only as compiled code: unset NUMBA_DISABLE_JIT.")
