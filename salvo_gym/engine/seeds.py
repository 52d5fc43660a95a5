"""The seeded generator: SplitMix64 keys, forked for each use, in integer arithmetic only.

`mix` and `fork` also run on NumPy arrays of uint64, outside kernels.
"""

import operator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.state import Key, ViewState

SeedSet: TypeAlias = Literal["training", "validation", "reporting"]

# The uses of a game's seed. Those that each player has take two numbers.
FLEET, STREAM, PLACING, FIRST, NEXT_GAME = 0, 2, 4, 6, 7

# A seed's top two bits name its set, so that the sets can't meet.
_TOP_BITS: dict[SeedSet, int] = {"training": 0b00, "validation": 0b10, "reporting": 0b11}


@jit
def mix(key: Any) -> Any:
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@jit
def fork(key: Any, index: Any) -> Any:
    """The `index`-th key of the stream that `key` starts."""
    return mix(key + np.multiply(np.uint64(index + 1), np.uint64(0x9E3779B97F4A7C15)))


@jit
def key_for(seed: Any, use: Any) -> Any:
    return fork(mix(seed), use)


@jit
def below(key: Key, limit: int) -> int:
    """A number in [0, limit)."""
    return int(np.int64(((key >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@jit
def first_player(seed: Any) -> Any:
    return np.int64(key_for(seed, FIRST) >> np.uint64(63))


@jit
def next_seed(seed: Any) -> Any:
    """The seed of a `reset` that is given none. It is always a training seed."""
    return key_for(seed, NEXT_GAME) >> np.uint64(2)


@jit
def decision_key(view: ViewState) -> Any:
    """The key of a player's stream for the move at hand."""
    return fork(view.stream, 2 * view.turns + int(view.reposition_left))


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
