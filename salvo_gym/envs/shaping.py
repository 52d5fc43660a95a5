"""Who is ahead, read from observations alone: a potential for reward shaping."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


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
