"""Set before any test imports torch or pygame, and inherited by subprocesses."""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # pytest-xdist already fills the cores.
os.environ["SDL_VIDEODRIVER"] = "dummy"
