"""Start-up time and memory, each measured in a process of its own."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.first_release import run_python

_START_UP_ROUNDS = 3

_FIRST_STEP = """
import gymnasium as gym, salvo_gym
env = gym.make("Salvo-v0", opponent="hard")
env.reset(seed=0)
env.step(0)
"""

_MEMORY = """
import re
from pathlib import Path
from benchmarks.workloads import vector
def peak():  # Linux only. getrusage won't do: its peak is inherited from the parent.
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
vector(1)
before = peak()
play = vector(16_384)
early, steps = peak(), 0
while steps < 10_000_000:
    steps += play()
print((early - before) / 16_384, peak() - early)
"""


def start_up_seconds(*trees: Path) -> list[list[float]]:
    """For each tree, from launching Python to a first step: with nothing compiled, and then again.

    The trees take turns, so that all meet the same machine.
    """
    rounds = [[_cold_and_warm(tree) for tree in trees] for _ in range(_START_UP_ROUNDS)]
    return np.median(rounds, axis=0).tolist()


def memory_bytes() -> tuple[float, float]:
    """The peak for each game at batch 16,384, and its growth over ten million more steps."""
    per_game, growth = subprocess.check_output([sys.executable, "-c", _MEMORY], text=True).split()
    return float(per_game), float(growth)


def _cold_and_warm(tree: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        return _time(tree, cache), _time(tree, cache)


def _time(tree: Path, cache: str) -> float:
    start = time.perf_counter()
    run_python(tree, "-c", _FIRST_STEP, NUMBA_CACHE_DIR=cache)
    return time.perf_counter() - start
