"""The first release as a peer, taken from this clone's history."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMIT = "2ef70ca"
ROOT = Path(__file__).parents[1]


@contextmanager
def checked_out() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def run_python(tree: Path, *arguments: str, **variables: str) -> str:
    """What Python prints with the Salvo of that tree."""
    environment = {**os.environ, "PYTHONPATH": str(tree), **variables}
    command = [sys.executable, *arguments]
    return subprocess.check_output(
        command, cwd=tree, env=environment, text=True, stderr=subprocess.DEVNULL
    )


def one_game_rates(tree: Path) -> tuple[float, float]:
    """Copies and rollouts a second."""
    copies, rollouts = run_python(tree, str(ROOT / "benchmarks/one_game.py")).split()
    return float(copies), float(rollouts)
