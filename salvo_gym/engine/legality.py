"""Which moves a player may make, from that player's view alone.

An action is `plane * cells + cell`. The planes are fire, sonar, and two for each ship.
"""

from typing import Any

from salvo_gym.engine.geometry import around, hull, nothing, only, starts_within, write_plane
from salvo_gym.engine.native.cells import Cells
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.state import ChartState, Layout, ViewState

FIRE_PLANE, SONAR_PLANE = 0, 1


@jit
def first_reposition_plane(layout: Layout) -> int:
    return 1 + layout.sonar_planes


@jit
def volley_size(layout: Layout, view: ViewState) -> int:
    return view.incoming.ships_left if layout.volley else 1


@jit
def unfired(layout: Layout, chart: ChartState) -> Cells:
    return layout.board & ~chart.fired


@jit
def unexplored(layout: Layout, chart: ChartState) -> Cells:
    return unfired(layout, chart) & ~chart.scanned


@jit
def ping_centres(layout: Layout, view: ViewState) -> Cells:
    if view.pings_left == 0:
        return nothing(layout)
    return around(layout, unexplored(layout, view.chart))


@jit
def may_reposition(layout: Layout, view: ViewState) -> bool:
    return view.reposition_left and view.shots_left == volley_size(layout, view)


@jit
def destinations(layout: Layout, view: ViewState, ship: int, orientation: int) -> Cells:
    """The top-left cells to which a ship could move."""
    if not view.afloat >> ship & 1:
        return nothing(layout)
    placement = view.placements[ship]
    other_ships = view.occupied & ~hull(layout, ship, placement)
    starts = starts_within(layout, ship, orientation, ~(other_ships | view.incoming.fired))
    if orientation == placement & 1:
        starts &= ~only(layout, placement >> 1)
    return starts


@jit
def legal_cells(layout: Layout, view: ViewState, plane: int) -> Cells:
    """The legal actions in one plane, for a player whose turn it is."""
    if plane == FIRE_PLANE:
        return unfired(layout, view.chart)
    if plane < first_reposition_plane(layout):
        return ping_centres(layout, view)
    if not may_reposition(layout, view):
        return nothing(layout)
    index = plane - first_reposition_plane(layout)
    return destinations(layout, view, index >> 1, index & 1)


@jit
def is_legal(layout: Layout, view: ViewState, action: int) -> bool:
    plane = action // layout.cells
    return bool(legal_cells(layout, view, plane) & only(layout, action - plane * layout.cells))


@jit
def write_mask(layout: Layout, view: ViewState, out: Any) -> None:
    planes = first_reposition_plane(layout) + (2 * layout.ships if layout.reposition else 0)
    for plane in range(planes):
        cells = legal_cells(layout, view, plane) if view.shots_left else nothing(layout)
        write_plane(layout, out, plane, cells)
    if not view.shots_left:  # Samplers need one action, even if there is no move to make.
        out[0] = 1
