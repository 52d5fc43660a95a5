"""Seeds as Python sees them: checked, derived from each other, and in three separate sets."""

import operator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.keys import first_player, fork, key_for

SeedSet: TypeAlias = Literal["training", "validation", "reporting"]

# A seed's top two bits name its set, so that the sets can't meet.
_TOP_BITS: dict[SeedSet, int] = {"training": 0b00, "validation": 0b10, "reporting": 0b11}


def check_seed(seed: Any) -> int:
    try:
        value = operator.index(seed)
    except TypeError:
        value = -1
    if isinstance(seed, bool) or not 0 <= value < 2**64:
        raise ValueError(f"A seed must be a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return value


def derive_seed(seed: int, use: int) -> int:
    return int(key_for(np.array([seed], np.uint64), use)[0])


def game_seeds(
    seed: int, count: int, *, start: int = 0, among: SeedSet = "reporting"
) -> NDArray[np.uint64]:
    """The seeds of games `start` to `start + count` of a series, hashed from `seed`.

    Game `i` takes its first hash that has player `i % 2` start. So the first move alternates,
    and yet a game's seed alone replays it.
    """
    games = np.arange(start, start + count, dtype=np.uint64)
    keys = key_for(np.array([check_seed(seed)], np.uint64), games)
    top_bits = np.uint64(_TOP_BITS[among] << 62)
    while True:
        seeds: NDArray[np.uint64] = keys >> np.uint64(2) | top_bits
        wrong = first_player(seeds) != games % 2
        if not wrong.any():
            return seeds
        keys[wrong] = fork(keys[wrong], 0)
