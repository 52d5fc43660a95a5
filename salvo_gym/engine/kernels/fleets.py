"""Uniform random fleets."""

from salvo_gym.engine.kernels.geometry import claimed_by, hull, nothing
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.state import HORIZONTAL, VERTICAL, Key, Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit


@jit
def random_placement(layout: Layout, ship: int, key: Key) -> int:
    length = layout.lengths[ship]
    per_row = max(layout.cols - length + 1, 0)
    horizontal = layout.rows * per_row
    vertical = max(layout.rows - length + 1, 0) * layout.cols if length > 1 else 0
    index = below(key, horizontal + vertical)
    if index < horizontal:
        return 2 * (index + index // per_row * (length - 1)) + HORIZONTAL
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
