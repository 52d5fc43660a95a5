"""What whole processes take: the CPU time of commands, and memory."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.releases import cpu_seconds

FIRST_STEP = (
    "-c",
    "import gymnasium as gym, salvo_gym; env = gym.make('Salvo-v0', opponent='hard'); "
    "env.reset(seed=0); env.step(0)",
)
BENCHMARK = ("-m", "salvo_gym", "benchmark")

_SPRINT = ("-m", "salvo_gym", "train", "--recipe", "sprint")
# In steps; both are whole rollouts.
_SHORT_RUN = 2**13
_LONG_RUN = 2**17

_MEMORY = """
import re
from pathlib import Path
from benchmarks.workloads import vector
def peak():  # Linux only. getrusage won't do: its peak is inherited from the parent.
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
vector(1)
before = peak()
play = vector(16_384)
early = peak()
steps = 0
while steps < 10_000_000:
    steps += play()
print((early - before) / 16_384, peak() - early)
"""


def cold_and_warm_seconds(tree: Path, command: tuple[str, ...]) -> tuple[float, float]:
    """A command's CPU time with nothing compiled, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        cold = cpu_seconds(tree, *command, NUMBA_CACHE_DIR=cache)
        warm = cpu_seconds(tree, *command, NUMBA_CACHE_DIR=cache)
    return cold, warm


def training_rate(tree: Path) -> float:
    """The steps a CPU-second of `sprint`. A short run's time is taken off for the fixed costs."""

    def seconds(steps: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            return cpu_seconds(tree, *_SPRINT, "--steps", str(steps), "--out", out)

    short = min(seconds(_SHORT_RUN), seconds(_SHORT_RUN))  # The first may compile.
    return (_LONG_RUN - _SHORT_RUN) / (seconds(_LONG_RUN) - short)


def memory_bytes() -> tuple[float, float]:
    """The peak for each game at batch 16,384, and its growth over ten million more steps."""
    per_game, growth = subprocess.check_output([sys.executable, "-c", _MEMORY], text=True).split()
    return float(per_game), float(growth)
