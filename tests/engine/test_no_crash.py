"""Kernels check nothing, so these run in a process of their own, which has to survive."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("trial", ["odd_arguments", "shared_by_threads"])
def test_nothing_that_python_passes_crashes_the_process(trial, pytestconfig):
    command = [sys.executable, "-X", "faulthandler", "-W", "ignore", "-m", "tests.engine.abuse"]
    done = subprocess.run(
        [*command, trial], cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    accepted, refused = map(int, done.stdout.split())
    assert min(accepted, refused) > 100
