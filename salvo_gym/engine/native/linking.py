"""Compiles a helper to LLVM IR alone, and an entry with all its helpers as one program.

numba would optimise every helper, with all that it calls, and generate machine code for it that
nothing runs. That is most of the time that a first start takes.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler


class HelperCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "helper"), *rest)
        # numba files a function under its executable, and any unique built-in will do for that.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda *_: [].copy)


class EntryCompiler(compiler.Compiler):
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
