"""Features of observations alone: the compact encoding, and who is ahead in hits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# The compact encoding has one number for each cell of the two grids. Evidence of a ship afloat is
# positive. Channels that overlap add up, to sums that are all different.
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


def hit_margin(
    observations: NDArray[np.uint8], channel_names: Sequence[str]
) -> NDArray[np.float32]:
    """The player's intact ship cells minus the enemy's, for `(..., channels, rows, cols)`.

    It is 0 at the start. A reposition heals a ship and the attacker can't tell which, so every
    stale hit counts as lost until its ship sinks.
    """
    counts = hit_counts(observations, channel_names)
    dealt, taken = np.moveaxis(counts, -1, 0)
    return np.asarray(dealt - taken)


def hit_counts(
    observations: NDArray[np.uint8], channel_names: Sequence[str]
) -> NDArray[np.float32]:
    """The hits dealt and the hits taken that still count, as a last axis of two."""

    def plane(name: str) -> NDArray[np.uint8]:
        return observations[..., channel_names.index(name), :, :]

    ships = [index for index, name in enumerate(channel_names) if name.startswith("own_ship_")]
    afloat = np.bitwise_or.reduce(observations[..., ships, :, :], axis=-3)
    damaged = afloat & plane("own_hit")
    taken = damaged | plane("own_sunk")
    dealt = plane("enemy_hit") | plane("enemy_sunk")
    cells = np.stack([dealt, taken], axis=-3)  # (..., 2, rows, cols)
    return np.asarray(cells.sum(axis=(-2, -1), dtype=np.float32))
