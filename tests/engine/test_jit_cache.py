"""The disk cache of compiled code, tried on a toy kernel in fresh processes."""

import os
import subprocess
import sys

import pytest

CALLEE = """
from salvo_gym.engine.native.jit import jit

@jit
def callee():
    return {answer}
"""
KERNEL = """
from callee import callee
from salvo_gym.engine.native.jit import entry

@entry
def kernel():
    return callee()
"""


@pytest.fixture
def run_kernel(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(answer):
        (tmp_path / "callee.py").write_text(CALLEE.format(answer=answer))
        # A file can't hold a cache, even for root.
        unusable = str(tmp_path / "kernel.py")
        variables = {"NUMBA_CACHE_DIR": "", "HOME": unusable, "XDG_CACHE_HOME": unusable}
        command = [sys.executable, "-B", "-c", "import kernel; print(kernel.kernel())"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.stdout == f"{answer}\n", done.stderr
        return done.stderr

    return run


def test_it_is_reused_until_a_callee_in_another_file_changes(run_kernel):
    assert "Later runs start at once" in run_kernel(answer=1)
    assert "compiling" not in run_kernel(answer=1)
    assert "compiling" in run_kernel(answer=2)


def test_kernels_run_where_no_cache_can_be_written(run_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert "Set NUMBA_CACHE_DIR" in run_kernel(answer=1)
