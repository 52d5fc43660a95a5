"""The project's compiler decorators.

A helper is compiled to LLVM IR alone, and an entry with all its helpers as one program. numba would
optimise every helper, with all that it calls, and generate machine code for it that nothing runs.
That is most of the time that a first start takes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn, TypeVar, cast

import llvmlite.binding as llvm
import numba
from numba.core import codegen, compiler
from numba.extending import register_jitable

from salvo_gym.engine.native.cache import cache_for
from salvo_gym.engine.native.waiting import interrupts_between_passes

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels can't allocate, so they count no references, and have no array expressions to rewrite.
_OPTIONS = {"_nrt": False, "no_rewrites": True, "no_cfunc_wrapper": True, "error_model": "numpy"}


def jit(function: Function) -> Function:
    """Compile a function for other kernels to call."""
    return cast(Function, register_jitable(**_OPTIONS, pipeline_class=_HelperCompiler)(function))


def inline(function: Function) -> Function:
    """As `jit`, for small hot functions: always inlined, at some cost in compile time."""
    register = register_jitable(**_OPTIONS, pipeline_class=_HelperCompiler, forceinline=True)
    return cast(Function, register(function))


def entry(function: Function) -> Function:
    """As `jit`, for Python to call. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_to_interpret)
    kernel = numba.njit(**_OPTIONS, nogil=True, pipeline_class=_EntryCompiler)(function)
    kernel._cache = cache_for(function)
    kernel.compile = interrupts_between_passes()(kernel.compile)
    return cast(Function, kernel)


def bound(kernel: Any, *arguments: object) -> Callable[[], None]:
    """A call of an entry with fixed arguments, whose types numba then needn't look up each time."""
    return partial(kernel.compile(tuple(map(numba.typeof, arguments))), *arguments)


def _refuse_to_interpret(*_arguments: object) -> NoReturn:
    raise ValueError("Salvo's engine runs only as compiled code: unset NUMBA_DISABLE_JIT.")


class _HelperCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "helper"), *rest)
        # numba files a function under its executable, and any unique built-in will do for that.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda *_: [].copy)


class _EntryCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _WholeProgram(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeProgram(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # LLVM then knows every caller of a helper, and can carry their constants into it.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        # Loops over a ship or a fleet are too short to repay a vector's set-up.
        passes, builder = self._codegen._module_pass_manager(loop_vectorize=False)
        passes.run(self._final_module, builder)
