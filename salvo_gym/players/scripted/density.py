"""SalvoAI's picture of the enemy's waters: each cell weighed by the placements that cover it."""

import numpy as np

from salvo_gym.engine.kernels.geometry import hull, nothing, starts_both_ways, stride
from salvo_gym.engine.kernels.knowledge import ruled_out, unfired
from salvo_gym.engine.kernels.state import VERTICAL, ChartState, Layout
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
from salvo_gym.players.scripted.wrecks import likely_wrecks

# A placement's weight is multiplied by these for each clue that it explains.
FRESH_CLUE, STALE_CLUE = 30, 3
# After a reposition, a placement that needs no move counts this much for each other suspect.
STAYED = 2
# Keeps a window's sum within 32 bits on the largest fleets.
MAX_WEIGHT = 1 << 17

_FRESH_BOOSTS, _STALE_BOOSTS = (
    np.array([min(factor**clues, MAX_WEIGHT) for clues in range(MAX_SIDE + 1)])
    for factor in (FRESH_CLUE, STALE_CLUE)
)


@jit
def weigh_cells(layout: Layout, chart: ChartState, heat: Heat) -> tuple[Bitboard, int]:
    """Fill `heat`. Return the unresolved hits, and a bit for each ship counted as afloat."""
    wrecks, afloat = likely_wrecks(layout, chart)
    weigh_fleet(layout, chart, wrecks, afloat, heat)
    if not layout.names_sunk_ships and peak(heat, unfired(layout, chart)) == 0:
        wrecks, afloat = chart.sunk, chart.unnamed  # The guess was wrong, so trust none of it.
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
    tally, most = new_tally(layout.board), 0
    for ship in range(layout.ships):
        if not ships >> ship & 1:
            continue
        length = layout.lengths[ship]
        if most + 2 * length > MAX_COUNT:
            add_tally(heat, layout.board, tally, base)
            tally, most = new_tally(layout.board), 0
        most += 2 * length
        across, down = starts_both_ways(layout, ship, water)
        covered_across, covered_down = across, down
        for _ in range(length):
            add_one(tally, covered_across)
            add_one(tally, covered_down)
            covered_across <<= 1
            covered_down <<= stride(layout, VERTICAL)
        if not clues | stale_clues:
            continue
        idle_across, idle_down = starts_both_ways(layout, ship, ~(clues | stale_clues))
        for orientation in range(2):
            starts = down & ~idle_down if orientation == VERTICAL else across & ~idle_across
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
