"""Ray contacts outside hosts unless it can't, so it runs where there is only loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run_isolated(*arguments, cwd):
    """Run Python in a network namespace of its own, and return what it printed."""
    command = [*_unshare(), sys.executable, *arguments]
    # Ray writes to the home folder, and its sockets need shorter paths than `tmp_path` has.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        settings = {"HOME": scratch, "RAY_TMPDIR": scratch, "RAY_USAGE_STATS_ENABLED": "0"}
        variables = os.environ | settings | {"PYTHONPATH": str(Path(__file__).parents[1])}
        return subprocess.check_output(command, env=variables, cwd=cwd, text=True, timeout=600)


def _unshare():
    for flags in (["--net"], ["--net", "--map-root-user"]):
        prefix = ["unshare", *flags, *WITH_LOOPBACK]
        if shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0:
            return prefix
    pytest.skip("This needs `ip`, and permission to make a network namespace with `unshare -n`.")
