"""The last release, taken from this clone's history, and work that runs on either source tree."""

import compileall
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

COMMIT = "a4497eb"
ROOT = Path(__file__).parents[1]

# The release's own benchmarks stay out, so that both trees run this one's.
_PACKAGES = ("salvo_gym", "agents", "training", "checkpoints")
_SERVE = """
import sys
from benchmarks.workloads import *
workload = {}
for _ in sys.stdin:
    print(rate(workload), flush=True)
"""


@contextmanager
def checked_out() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT, *_PACKAGES], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for tree in (Path(folder), ROOT):  # So that neither is timed making its bytecode.
            for package in _PACKAGES:
                compileall.compile_dir(tree / package, quiet=1)
        yield Path(folder)


def cpu_seconds(tree: Path, *arguments: str, **variables: str) -> float:
    """What Python takes to run those arguments with the Salvo of that tree."""
    before = os.times()
    with _python(tree, arguments, variables, stderr=subprocess.PIPE) as process:
        _, errors = process.communicate()
    if process.returncode:
        raise ChildProcessError(errors)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


@contextmanager
def rates(tree: Path, workload: str) -> Iterator[Callable[[], float]]:
    """Keep a process with that tree's Salvo ready to time a workload, which is given as code."""
    with _python(tree, ("-c", _SERVE.format(workload)), {}, stdin=subprocess.PIPE) as process:

        def measure() -> float:
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield measure


def _python(tree: Path, arguments: tuple[str, ...], variables: dict[str, str], **pipes: Any) -> Any:
    path = os.pathsep.join(map(str, (tree, ROOT)))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    command = [sys.executable, *arguments]
    return subprocess.Popen(
        command, cwd=tree, env=environment, text=True, stdout=subprocess.PIPE, **pipes
    )
