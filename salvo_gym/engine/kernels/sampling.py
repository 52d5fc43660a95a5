"""Uniform random fleets by rejection sampling, for kernels and for Python."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.geometry import claimed_by, hull, nothing
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.state import HORIZONTAL, VERTICAL, Key, Layout
from salvo_gym.engine.native.arrays import Array, Items
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.options import Options

# Rules are accepted if a fixed stream yields this many fleets within this many draws. The most
# crowded boards that people play, with ten ships that may not touch, yield 4 in ten million.
_FLEETS_NEEDED = 4
_DRAWS_ALLOWED = 40_000_000


@jit
def random_placement(layout: Layout, ship: int, key: Key) -> int:
    """A uniform choice among a ship's placements on an empty board."""
    length = layout.lengths[ship]
    per_row = max(layout.cols - length + 1, 0)
    per_col = max(layout.rows - length + 1, 0) if length > 1 else 0
    horizontal = layout.rows * per_row
    vertical = layout.cols * per_col
    index = below(key, horizontal + vertical)
    if index < horizontal:
        row = index // per_row
        start = index + row * (length - 1)  # No ship starts in a row's last `length - 1` cells.
        return 2 * start + HORIZONTAL
    return 2 * (index - horizontal) + VERTICAL


@jit
def try_fleet(layout: Layout, key: Key, placements: Items[int]) -> Bitboard:
    """Place every ship at random. Return the cells covered, or none if two ships clash."""
    occupied = nothing(layout)
    for ship in range(layout.ships):
        placements[ship] = random_placement(layout, ship, fork(key, ship))
        cells = hull(layout, ship, placements[ship])
        if cells & claimed_by(layout, occupied):
            return nothing(layout)
        occupied |= cells
    return occupied


@jit
def draw_fleet(layout: Layout, key: Key, placements: Items[int]) -> Bitboard:
    """Draw uniformly from all legal fleets: a clash starts the whole fleet again."""
    attempt = 0
    while True:
        occupied = try_fleet(layout, fork(key, attempt), placements)
        if occupied:
            return occupied
        attempt += 1


@lru_cache(maxsize=256)
def can_sample(rules: Options) -> bool:
    fleets = np.empty((_FLEETS_NEEDED, len(rules.fleet)), np.int16)
    return _fill(layout_of(rules), np.uint64(0), fleets, _DRAWS_ALLOWED)


def sample_placements(rules: Options, key: int, count: int) -> NDArray[np.int16]:
    """Uniform fleets, of shape `(count, ships)`. The first is `draw_fleet`'s for that key."""
    fleets = np.empty((count, len(rules.fleet)), np.int16)
    _fill(layout_of(rules), np.uint64(key), fleets, 2**62)
    return fleets


@entry
def _fill(layouts: Array[Layout], key: Key | np.uint64, fleets: Array[int], draws: int) -> bool:
    """Fill `fleets`, and tell whether that many draws were enough."""
    layout = item(layouts, 0)
    found = 0
    for draw in range(draws):
        if try_fleet(layout, fork(key, draw), items(fleets, found)):
            found += 1
            if found == len(fleets):
                return True
    return False
