"""SalvoAI's picture of the enemy's waters: each cell weighed by the placements that cover it."""

import numpy as np

from salvo_gym.engine.kernels.geometry import (
    hull,
    nothing,
    starts_both_ways,
    starts_touching,
    starts_within,
    stride,
)
from salvo_gym.engine.kernels.knowledge import ruled_out, unfired
from salvo_gym.engine.kernels.state import NOBODY, VERTICAL, ChartState, Layout
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.heat import (
    MAX_COUNT,
    Heat,
    add_one,
    add_tally,
    new_tally,
    peak,
)
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.rules import MAX_SIDE

# A placement's weight is multiplied by these for each clue that it covers: a hit or a contact.
FRESH_CLUE = 30
STALE_CLUE = 3
# After a reposition, a placement that needs no move counts this much for each other suspect.
STAYED = 2
# Keeps a window's sum within 32 bits on the largest fleets.
MAX_WEIGHT = 1 << 17

# Indexed by the number of clues.
_FRESH_BOOSTS = np.array([min(FRESH_CLUE**clues, MAX_WEIGHT) for clues in range(MAX_SIDE + 1)])
_STALE_BOOSTS = np.array([min(STALE_CLUE**clues, MAX_WEIGHT) for clues in range(MAX_SIDE + 1)])


@jit
def weigh_cells(layout: Layout, chart: ChartState, heat: Heat) -> tuple[Bitboard, int]:
    """Fill `heat`. Return the unresolved hits, and a bit for each ship counted as afloat."""
    wrecks, afloat = likely_wrecks(layout, chart)
    weigh_fleet(layout, chart, wrecks, afloat, heat)
    if not layout.names_sunk_ships and peak(heat, unfired(layout, chart)) == 0:
        # No placement fits, so the guess was wrong. Start again from what is certain.
        wrecks = chart.sunk
        afloat = chart.unnamed
        weigh_fleet(layout, chart, wrecks, afloat, heat)
    return chart.hits & ~wrecks, afloat


@jit
def weigh_fleet(
    layout: Layout, chart: ChartState, wrecks: Bitboard, afloat: int, heat: Heat
) -> None:
    clues = (chart.hits | chart.contacts) & ~wrecks
    clear = chart.scanned & ~(chart.contacts | chart.fired)
    water = ~(chart.misses | wrecks | clear | ruled_out(layout, chart))
    stale_clues = (chart.stale_hits | chart.stale_contacts) & ~wrecks
    stale_clear = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
    # Any ship may be where it always was; after a reposition, any may be the one that moved.
    stayed = STAYED * (chart.ships_at_move - 1) if chart.ships_at_move else 1
    if stayed:
        weigh_ships(layout, afloat, water & ~stale_clear, clues, stale_clues, stayed, heat)
    if chart.ships_at_move:
        moved = int(np.int64(1))  # A literal 1 would be compiled apart.
        weigh_ships(layout, afloat, water & ~chart.stale_hits, clues, nothing(layout), moved, heat)


@jit
def weigh_ships(
    layout: Layout,
    ships: int,
    water: Bitboard,
    clues: Bitboard,
    stale_clues: Bitboard,
    base: int,
    heat: Heat,
) -> None:
    """Add some ships' placements within `water`: all at once, then more for those on a clue."""
    tally = new_tally(layout.board)
    most = 0  # The highest count that a cell can have in the tally, which must not overflow.
    for ship in range(layout.ships):
        if not ships >> ship & 1:
            continue
        length = layout.lengths[ship]
        if most + 2 * length > MAX_COUNT:
            add_tally(heat, layout.board, tally, base)
            tally = new_tally(layout.board)
            most = 0
        most += 2 * length
        across, down = starts_both_ways(layout, ship, water)
        covered_across = across
        covered_down = down
        for _ in range(length):
            add_one(tally, covered_across)
            add_one(tally, covered_down)
            covered_across <<= 1
            covered_down <<= stride(layout, VERTICAL)
        if not clues | stale_clues:
            continue
        # The placements that cover no clue keep the base weight.
        plain_across, plain_down = starts_both_ways(layout, ship, ~(clues | stale_clues))
        for orientation in range(2):
            starts = down & ~plain_down if orientation == VERTICAL else across & ~plain_across
            step = stride(layout, orientation)
            while starts:
                start = first(starts)
                cells = hull(layout, ship, 2 * start + orientation)
                weight = boosted(base, count(cells & clues), count(cells & stale_clues))
                for offset in range(length):
                    heat[start + offset * step] += weight - base
                starts = without_first(starts)
    add_tally(heat, layout.board, tally, base)


@inline
def boosted(weight: int, clues: int, stale_clues: int) -> int:
    weight *= _FRESH_BOOSTS[clues] * _STALE_BOOSTS[stale_clues]
    return min(weight, MAX_WEIGHT)


@jit
def likely_wrecks(layout: Layout, chart: ChartState) -> tuple[Bitboard, int]:
    """The cells of the sunk ships, and a bit for each ship afloat.

    Under flag reports this is a guess: each sinking takes the longest ship that fits the hits.
    """
    wrecks = chart.sunk
    afloat = chart.unnamed
    sinkings = nothing(layout) if layout.names_sunk_ships else chart.sunk
    while sinkings:
        sinking = sinkings & ~without_first(sinkings)
        sinkings &= ~sinking
        open_hits = (chart.hits | chart.stale_hits) & ~wrecks
        damage = open_hits | sinking
        sunk = NOBODY
        cells = sinking
        longest = 0
        for index in range(2 * layout.ships):
            ship = index >> 1
            orientation = index & 1
            if afloat >> ship & 1 and layout.lengths[ship] > longest:
                starts = starts_within(layout, ship, orientation, damage)
                starts &= starts_touching(layout, ship, orientation, sinking)
                if starts:
                    sunk = ship
                    longest = layout.lengths[ship]
                    cells = hull(layout, ship, 2 * first(starts) + orientation)
        if sunk != NOBODY:
            wrecks |= cells
            afloat &= ~(1 << sunk)
    return wrecks, afloat
