"""Which hits belong to sunk ships, when a sinking doesn't say."""

from salvo_gym.engine.kernels.geometry import hull, nothing, starts_touching, starts_within
from salvo_gym.engine.kernels.state import NOBODY, ChartState, Layout
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.jit import jit


@jit
def likely_wrecks(layout: Layout, chart: ChartState) -> tuple[Bitboard, int]:
    """The cells of the sunk ships, and a bit for each ship afloat.

    Under flag reports this is a guess: each sinking takes the longest ship that fits the hits.
    """
    wrecks, afloat = chart.sunk, chart.unnamed
    sinkings = nothing(layout) if layout.names_sunk_ships else chart.sunk
    while sinkings:
        sinking = sinkings & ~without_first(sinkings)
        sinkings &= ~sinking
        damage = (chart.hits | chart.stale_hits) & ~wrecks | sinking
        sunk, cells, longest = NOBODY, sinking, 0
        for index in range(2 * layout.ships):
            ship, orientation = index >> 1, index & 1
            if afloat >> ship & 1 and layout.lengths[ship] > longest:
                starts = starts_within(layout, ship, orientation, damage)
                starts &= starts_touching(layout, ship, orientation, sinking)
                if starts:
                    sunk, longest = ship, layout.lengths[ship]
                    cells = hull(layout, ship, 2 * first(starts) + orientation)
        if sunk != NOBODY:
            wrecks |= cells
            afloat &= ~(1 << sunk)
    return wrecks, afloat
