"""Start-up time and memory, each measured in a process of its own."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.first_release import run_python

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


def start_up_seconds(tree: Path) -> tuple[float, float]:
    """From launching Python to a first step: with nothing compiled, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (_time(tree, cache) for _ in range(4))
    return cold, sorted(warm)[1]


def memory_bytes() -> tuple[float, float]:
    """The peak for each game at batch 16,384, and its growth over ten million more steps."""
    per_game, growth = subprocess.check_output([sys.executable, "-c", _MEMORY], text=True).split()
    return float(per_game), float(growth)


def _time(tree: Path, cache: str) -> float:
    start = time.perf_counter()
    run_python(tree, "-c", _FIRST_STEP, NUMBA_CACHE_DIR=cache)
    return time.perf_counter() - start
