"""Compiles a helper to LLVM IR alone, for the entries that call it to link in.

numba would optimise every helper, with all that it calls, and generate machine code for it that
nothing runs. That is most of the time that a first start takes.
"""

from typing import Any

from numba.core import codegen, compiler


class HelperCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "helper"), *rest)
        # numba files a function under its executable, and any unique built-in will do for that.
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=lambda *_: [].copy)


class _Unoptimised(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
