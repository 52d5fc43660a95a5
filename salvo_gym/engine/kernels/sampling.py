"""Random fleets for Python to use, as arrays of placements."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.deal import try_fleet
from salvo_gym.engine.kernels.keys import fork
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import items

if TYPE_CHECKING:
    from salvo_gym.engine.rules import Rules

# Rules are accepted if a fixed stream yields this many fleets within this many draws.
_FLEETS_NEEDED, _DRAWS_ALLOWED = 20, 1_000_000


@lru_cache(maxsize=256)
def can_sample(rules: "Rules") -> bool:
    fleets = np.empty((_FLEETS_NEEDED, len(rules.fleet)), np.int16)
    return _fill(layout_of(rules), np.uint64(0), fleets, _DRAWS_ALLOWED)


def sample_placements(rules: "Rules", key: int, count: int) -> NDArray[np.int16]:
    """`count` uniform fleets. The first is the one that `draw_fleet` gives for that key."""
    fleets = np.empty((count, len(rules.fleet)), np.int16)
    _fill(layout_of(rules), np.uint64(key), fleets, 2**62)
    return fleets


@entry
def _fill(layouts: Any, key: Any, fleets: Any, draws: int) -> bool:
    layout = items(layouts, 0)[0]
    found = 0
    for draw in range(draws):
        if try_fleet(layout, fork(key, draw), items(fleets, found)):
            found += 1
            if found == len(fleets):
                return True
    return False
