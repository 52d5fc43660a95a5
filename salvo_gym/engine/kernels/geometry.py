"""Shapes on the board, as bitboards.

A shift by 1 moves every cell of a set along its row, and a shift by `cols` along its column.
"""

from salvo_gym.engine.kernels.keys import below
from salvo_gym.engine.kernels.state import HORIZONTAL, VERTICAL, Key, Layout
from salvo_gym.engine.native.bitboards import WORD_BITS, Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import inline, jit


@jit
def only(layout: Layout, cell: int) -> Bitboard:
    """The set of that one cell."""
    return layout.origin << cell


@jit
def nothing(layout: Layout) -> Bitboard:
    """The empty set, as wide as this board's sets are."""
    return layout.origin ^ layout.origin


@jit
def hull(layout: Layout, ship: int, placement: int) -> Bitboard:
    """The cells that a ship covers."""
    start = placement >> 1
    orientation = placement & 1
    return layout.shapes[2 * ship + orientation] << start


@jit
def stride(layout: Layout, orientation: int) -> int:
    """The distance between a ship's cells. The mask tells the compiler that shifts are short."""
    return (layout.cols if orientation == VERTICAL else 1) & (WORD_BITS - 1)


@jit
def widened(layout: Layout, cells: Bitboard) -> Bitboard:
    """The cells, and those to their left and right."""
    return cells | (cells & layout.has_left) >> 1 | (cells & layout.has_right) << 1


@jit
def heightened(layout: Layout, cells: Bitboard) -> Bitboard:
    """The cells, and those above and below them."""
    row = stride(layout, VERTICAL)
    return (cells | cells >> row | cells << row) & layout.board


@jit
def beside(layout: Layout, cells: Bitboard) -> Bitboard:
    """The cells, and those that share a side with one."""
    return widened(layout, cells) | heightened(layout, cells)


@jit
def around(layout: Layout, cells: Bitboard) -> Bitboard:
    """The 3x3 windows on the cells, clipped at the edge."""
    return heightened(layout, widened(layout, cells))


@jit
def diagonal_to(layout: Layout, cells: Bitboard) -> Bitboard:
    """The cells that share just a corner with one of `cells`."""
    row = stride(layout, VERTICAL)
    sides = (cells & layout.has_left) >> 1 | (cells & layout.has_right) << 1
    return (sides >> row | sides << row) & layout.board


@jit
def claimed_by(layout: Layout, ships: Bitboard) -> Bitboard:
    """The cells that no other ship may cover."""
    return ships if layout.touching else around(layout, ships)


@inline
def starts_within(layout: Layout, ship: int, orientation: int, water: Bitboard) -> Bitboard:
    """The top-left cells from which a ship lies wholly in `water`."""
    across, down = starts_both_ways(layout, ship, water)
    return down if orientation == VERTICAL else across


@inline
def starts_both_ways(layout: Layout, ship: int, water: Bitboard) -> tuple[Bitboard, Bitboard]:
    """Those of `starts_within` for a horizontal ship, and for a vertical one."""
    across = water
    down = water
    row = stride(layout, VERTICAL)
    # Each round keeps the cells from which the water reaches one cell further.
    for _ in range(layout.lengths[ship] - 1):
        across &= across >> 1
        down &= down >> row
    across &= layout.starts[2 * ship + HORIZONTAL]
    down &= layout.starts[2 * ship + VERTICAL]
    return across, down


@jit
def starts_touching(layout: Layout, ship: int, orientation: int, cells: Bitboard) -> Bitboard:
    """The top-left cells from which a ship covers at least one of `cells`."""
    avoiding = starts_within(layout, ship, orientation, ~cells)
    return layout.starts[2 * ship + orientation] & ~avoiding


@jit
def nth(cells: Bitboard, index: int) -> int:
    """A set's cell number `index`, in row-major order."""
    skipped = 0
    while index >= 16:  # Then the lowest 16 bits can't hold it.
        rest = cells >> 16
        index -= count(cells) - count(rest)
        cells = rest
        skipped += 16
    for _ in range(index):
        cells = without_first(cells)
    return skipped + int(first(cells))


@jit
def pick(cells: Bitboard, key: Key) -> int:
    """A random cell of a set that isn't empty."""
    return nth(cells, below(key, count(cells)))
