"""What a chart says of the cells that it has no mark on."""

from salvo_gym.engine.kernels.geometry import around, beside, diagonal_to, nothing
from salvo_gym.engine.kernels.state import ChartState, Layout
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import inline, jit


@jit
def unfired(layout: Layout, chart: ChartState) -> Bitboard:
    return layout.board & ~chart.fired


@jit
def unexplored(layout: Layout, chart: ChartState) -> Bitboard:
    """The cells that were neither fired at nor covered by a fresh ping."""
    return unfired(layout, chart) & ~chart.scanned


@inline
def ruled_out(layout: Layout, chart: ChartState) -> Bitboard:
    """The unfired cells that hold water because ships may not touch."""
    if layout.touching:
        return nothing(layout)
    corners = diagonal_to(layout, chart.hits | chart.contacts)
    margins = around(layout, whole_wrecks(layout, chart))
    return (margins | corners) & ~chart.fired


@jit
def whole_wrecks(layout: Layout, chart: ChartState) -> Bitboard:
    """The cells of sunk ships. If ships can't touch, a hit that joins a sinking is among them."""
    struck = chart.fired & ~chart.misses
    wrecks = chart.sunk
    while beside(layout, wrecks) & struck & ~wrecks:
        wrecks = beside(layout, wrecks) & struck
    return wrecks
