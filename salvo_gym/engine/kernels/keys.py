"""The seeded generator: SplitMix64 keys, forked for each use, in integer arithmetic only.

`mix` and `fork` also run on NumPy arrays of uint64, outside kernels.
"""

from typing import Any, TypeAlias

import numpy as np

from salvo_gym.engine.kernels.state import Key, Layout, ViewState
from salvo_gym.engine.native.jit import jit

# One number in a kernel, or an array of them outside: uint64 for keys, any integers for indices.
Keys: TypeAlias = Any
Indices: TypeAlias = Any

# The uses of a game's seed. Those that each player has take two numbers.
FLEET = 0
STREAM = 2
PLACING = 4
FIRST = 6
NEXT_GAME = 7


@jit
def mix(key: Keys) -> Keys:
    """SplitMix64's hash."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@jit
def fork(key: Keys, index: Indices) -> Keys:
    """The `index`-th key of the stream that `key` starts."""
    return mix(key + np.multiply(np.uint64(index + 1), np.uint64(0x9E3779B97F4A7C15)))


@jit
def key_for(seed: Keys, use: Indices) -> Keys:
    """The key for one use of a seed. It is independent of those of the other uses."""
    return fork(mix(seed), use)


@jit
def below(key: Key, limit: int) -> int:
    """A number in [0, limit)."""
    return int(np.int64(((key >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@jit
def first_player(seed: Keys) -> Indices:
    return np.int64(key_for(seed, FIRST) >> np.uint64(63))


@jit
def next_seed(seed: Keys) -> Keys:
    """The seed of a `reset` that is given none. It is always a training seed."""
    return key_for(seed, NEXT_GAME) >> np.uint64(2)


@jit
def decision_key(layout: Layout, view: ViewState) -> Keys:
    """The key of a player's stream for the move at hand. Placing moves come before turn 0."""
    unplaced = layout.ships - view.placed
    turn = view.turns - unplaced
    # A turn has two keys, because the player moves again after a reposition.
    return fork(view.stream, 2 * turn + int(view.reposition_left))
