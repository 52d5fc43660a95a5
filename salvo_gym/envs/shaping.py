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
    return np.asarray(counts[..., 0] - counts[..., 1])


def hit_counts(
    observations: NDArray[np.uint8], channel_names: Sequence[str]
) -> NDArray[np.float32]:
    """The hits dealt and the hits taken that still count, as a last axis of two."""
    channel = channel_names.index
    ships = [index for index, name in enumerate(channel_names) if name.startswith("own_ship_")]
    afloat = np.bitwise_or.reduce(observations[..., ships, :, :], axis=-3)
    damaged = afloat & observations[..., channel("own_hit"), :, :]
    taken = damaged | observations[..., channel("own_sunk"), :, :]
    dealt = observations[..., channel("enemy_hit"), :, :]
    dealt = dealt | observations[..., channel("enemy_sunk"), :, :]
    return np.asarray(np.stack([dealt, taken], axis=-3).sum(axis=(-2, -1), dtype=np.float32))
