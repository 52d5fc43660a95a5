"""Which moves a player may make, from that player's view alone.

An action is `plane * cells + cell`. The planes are fire, sonar, and two for each ship.
"""

from typing import Any

from salvo_gym.engine.kernels.geometry import around, hull, nothing, only, starts_within
from salvo_gym.engine.kernels.state import HORIZONTAL, VERTICAL, ChartState, Layout, ViewState
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.native.planes import new_planes, put, write_planes

FIRE_PLANE, SONAR_PLANE = 0, 1


@jit
def first_reposition_plane(layout: Layout) -> int:
    return 1 + layout.sonar_planes


@jit
def volley_size(layout: Layout, view: ViewState) -> int:
    return view.incoming.ships_left if layout.volley else 1


@jit
def unfired(layout: Layout, chart: ChartState) -> Bitboard:
    return layout.board & ~chart.fired


@jit
def unexplored(layout: Layout, chart: ChartState) -> Bitboard:
    return unfired(layout, chart) & ~chart.scanned


@jit
def ping_centres(layout: Layout, view: ViewState) -> Bitboard:
    if view.pings_left == 0:
        return nothing(layout)
    return around(layout, unexplored(layout, view.chart))


@jit
def may_reposition(layout: Layout, view: ViewState) -> bool:
    return view.reposition_left and 0 < view.shots_left == volley_size(layout, view)


@inline
def destinations(layout: Layout, view: ViewState, ship: int, orientation: int) -> Bitboard:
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
def is_legal(layout: Layout, view: ViewState, plane: int, cell: int) -> bool:
    """For a player whose turn it is."""
    if plane == FIRE_PLANE:
        legal = unfired(layout, view.chart)
    elif plane < first_reposition_plane(layout):
        legal = ping_centres(layout, view)
    elif may_reposition(layout, view):
        index = plane - first_reposition_plane(layout)
        legal = destinations(layout, view, index >> 1, index & 1)
    else:
        return False
    return bool(legal & only(layout, cell))


@jit
def write_mask(layout: Layout, view: ViewState, out: Any) -> None:
    planes = new_planes(layout.board)
    # Samplers need one action, even if there is no move to make.
    shots = unfired(layout, view.chart) if view.shots_left else layout.origin
    plane = put(planes, FIRE_PLANE, shots)
    if layout.sonar_planes:
        pings = ping_centres(layout, view) if view.shots_left else nothing(layout)
        plane = put(planes, plane, pings)
    if layout.reposition:
        may_move = may_reposition(layout, view)
        for ship in range(layout.ships):
            across = down = nothing(layout)
            if may_move:
                across = destinations(layout, view, ship, HORIZONTAL)
                down = destinations(layout, view, ship, VERTICAL)
            plane = put(planes, plane, across)
            plane = put(planes, plane, down)
    write_planes(out, planes, plane, layout.cells)
