"""The compact encoding: one signed number for each cell of the two grids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# Signs of a live ship are positive. Channels that overlap add up, to sums that are all different.
_ENEMY_WATERS = {
    "enemy_hit": 1.0,
    "enemy_stale_hit": 0.75,
    "enemy_contact": 0.5,
    "enemy_stale_contact": 0.125,
    "enemy_stale_clear": -0.125,
    "enemy_clear": -0.5,
    "enemy_miss": -0.75,
    "enemy_sunk": -1.0,
}
_OWN_WATERS = {
    "own_ship": 1.0,
    "own_stale_scanned": -0.0625,
    "own_scanned": -0.125,
    "own_miss": -0.25,
    "own_hit": -0.5,
    "own_sunk": -0.75,
}


def compact_weights(channel_names: Sequence[str]) -> NDArray[np.float32]:
    """A `(2, channels)` matrix that maps an observation to the enemy's waters and the player's own.

    The results lie in [-1, 1]. Which ship is which, and the counts of what is left, are dropped.
    """
    kinds = ["own_ship" if name.startswith("own_ship_") else name for name in channel_names]
    grids = (_ENEMY_WATERS, _OWN_WATERS)
    return np.array([[grid.get(kind, 0) for kind in kinds] for grid in grids], np.float32)
