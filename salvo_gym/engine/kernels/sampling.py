"""Random fleets for Python to use, as arrays of placements."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.fleets import try_fleet
from salvo_gym.engine.kernels.keys import fork
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.state import Key, Layout
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.options import Options

# Rules are accepted if a fixed stream yields this many fleets within this many draws. The most
# crowded boards that people play, with ten ships that may not touch, yield 4 in ten million.
_FLEETS_NEEDED = 4
_DRAWS_ALLOWED = 40_000_000


@lru_cache(maxsize=256)
def can_sample(rules: Options) -> bool:
    fleets = np.empty((_FLEETS_NEEDED, len(rules.fleet)), np.int16)
    return _fill(layout_of(rules), np.uint64(0), fleets, _DRAWS_ALLOWED)


def sample_placements(rules: Options, key: int, count: int) -> NDArray[np.int16]:
    """`count` uniform fleets. The first is the one that `draw_fleet` gives for that key."""
    fleets = np.empty((count, len(rules.fleet)), np.int16)
    _fill(layout_of(rules), np.uint64(key), fleets, 2**62)
    return fleets


@entry
def _fill(layouts: Array[Layout], key: Key | np.uint64, fleets: Array[int], draws: int) -> bool:
    layout = item(layouts, 0)
    found = 0
    for draw in range(draws):
        if try_fleet(layout, fork(key, draw), items(fleets, found)):
            found += 1
            if found == len(fleets):
                return True
    return False
