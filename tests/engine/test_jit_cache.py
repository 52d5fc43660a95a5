"""The disk cache of compiled code, tried on a toy kernel in fresh processes."""

import os
import resource
import subprocess
import sys

import pytest

CALLEE = """
from toy import constants
from salvo_gym.engine.native.jit import jit

@jit
def callee():
    return constants.ANSWER
"""
KERNEL = """
from toy.callee import callee
from salvo_gym.engine.native.jit import entry

@entry
def kernel():
    return callee()
"""


@pytest.fixture
def run_kernel(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/kernel.py").write_text(KERNEL)
    (tmp_path / "toy/callee.py").write_text(CALLEE)

    def run(answer, disk=resource.RLIM_INFINITY, before_import="pass", after_import="pass"):
        (tmp_path / "toy/constants.py").write_text(f"ANSWER = {answer}")
        # A file can't hold a cache, even for root.
        unusable = str(tmp_path / "toy/kernel.py")
        variables = {"NUMBA_CACHE_DIR": "", "HOME": unusable, "XDG_CACHE_HOME": unusable}
        variables["TMPDIR"] = str(tmp_path)
        inherited = {key: value for key, value in os.environ.items() if key != "SALVO_COMMAND_ID"}
        done = subprocess.run(
            [
                sys.executable,
                "-B",
                "-c",
                f"{before_import}; from toy.kernel import *; {after_import}; print(kernel())",
            ],
            cwd=tmp_path,
            env=inherited | variables,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk)),
        )
        assert done.stdout == f"{answer}\n", done.stderr
        return done.stderr

    return run


def test_it_is_reused_until_anything_that_the_kernel_reads_changes(run_kernel, tmp_path):
    assert "It keeps the result" in run_kernel(answer=1)
    assert "compiling" not in run_kernel(answer=1)
    assert "compiling" in run_kernel(answer=2)
    assert len(list(tmp_path.rglob("__pycache__/*"))) == 1


@pytest.mark.slow
def test_damage_or_a_full_disk_costs_only_a_compilation(run_kernel, tmp_path):
    run_kernel(answer=1)
    for damage in (lambda code: b"", lambda code: code[:-99] + bytes(99)):
        (stored,) = tmp_path.rglob("*.nbc")
        stored.write_bytes(damage(stored.read_bytes()))
        assert "compiling" in run_kernel(answer=1)
    run_kernel(answer=2, disk=500)
    assert "compiling" in run_kernel(answer=2)


def test_an_edit_before_the_first_call_does_not_file_old_code_as_new(run_kernel):
    run_kernel(answer=1, after_import="open('toy/constants.py', 'w').write('ANSWER = 2')")
    run_kernel(answer=2)


def test_kernels_run_where_no_cache_can_be_written(run_kernel, tmp_path):
    (tmp_path / "toy/__pycache__").touch()
    assert "Set NUMBA_CACHE_DIR" in run_kernel(answer=1)


WORKERS = """
import subprocess, sys
command = [sys.executable, "-B", "-c", "from toy.kernel import *; kernel()"]
assert not any([worker.wait() for worker in [subprocess.Popen(command) for _ in range(2)]])
"""


def test_a_command_and_its_workers_say_that_they_are_compiling_once(run_kernel, tmp_path):
    (tmp_path / "toy/__pycache__").touch()  # So that every process compiles.
    assert run_kernel(answer=1, after_import=f"exec({WORKERS!r})").count("compiling") == 1
    assert not list(tmp_path.glob("salvo-*"))


INTERRUPT = """
import signal
from numba.core.codegen import JITCodeLibrary as Library

signal.signal(signal.SIGINT, signal.default_int_handler)
method, presses = Library.{method}, [signal.SIGINT]

def pressed(*arguments):
    while presses:
        signal.raise_signal(presses.pop())
    return method(*arguments)

Library.{method} = {wrapped}
from toy.kernel import kernel

try:
    kernel()
    print("not interrupted")
except KeyboardInterrupt:
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""


@pytest.mark.parametrize(
    ("method", "wrapped"),
    [("_object_compiled_hook", "staticmethod(pressed)"), ("add_ir_module", "pressed")],
    ids=["in-a-callback-of-llvm", "in-a-helper"],
)
def test_ctrl_c_while_compiling_is_a_plain_interrupt_and_harms_nothing(run_kernel, method, wrapped):
    code = INTERRUPT.format(method=method, wrapped=wrapped)
    assert "Traceback" not in run_kernel(answer=1, before_import=f"exec({code!r})")


def test_switching_the_compiler_off_is_refused_by_name():
    command = [sys.executable, "-c", "import salvo_gym; salvo_gym.Game()"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert b"unset NUMBA_DISABLE_JIT" in done.stderr
