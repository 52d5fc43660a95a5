"""A player's view as planes of 0 and 1, in the order that `channel_names` gives.

Each `put_*` adds planes from the index `plane` on, and returns the index of the next.
"""

from salvo_gym.engine.kernels.geometry import hull
from salvo_gym.engine.kernels.knowledge import ruled_out
from salvo_gym.engine.kernels.legality import is_placing
from salvo_gym.engine.kernels.state import ChartState, Layout, ViewState
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import kept
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.native.planes import Planes, new_planes, put, write_planes


@jit
def write_observation(layout: Layout, view: ViewState, out: Items[int]) -> None:
    planes = new_planes(layout.board)
    plane = put_enemy_waters(layout, view.chart, planes)
    plane = put_own_waters(layout, view, planes, plane)
    if layout.reposition:
        plane = put_flag(layout, planes, plane, view.reposition_left)
    plane = put_count(layout, planes, plane, view.shots_left, layout.shot_channels)
    plane = put_count(layout, planes, plane, view.pings_left, layout.ping_channels)
    plane = put_count(layout, planes, plane, view.enemy_pings_left, layout.ping_channels)
    if not layout.touching:
        plane = put(planes, plane, ruled_out(layout, view.chart))
    if layout.shows_has_shot:
        plane = put_flag(layout, planes, plane, view.has_shot)
    if layout.placement:
        plane = put_flag(layout, planes, plane, is_placing(layout, view))
    write_planes(out, planes, plane, layout.cells)


@inline
def put_enemy_waters(layout: Layout, chart: ChartState, planes: Planes) -> int:
    plane = put(planes, 0, chart.misses)
    plane = put(planes, plane, chart.hits)
    plane = put(planes, plane, chart.sunk)
    if layout.sonar:
        clear = chart.scanned & ~(chart.contacts | chart.fired)
        plane = put(planes, plane, clear)
        plane = put(planes, plane, chart.contacts)
    if layout.reposition:
        plane = put(planes, plane, chart.stale_hits)
        has_moved = chart.ships_at_move > 0
        plane = put_flag(layout, planes, plane, has_moved)
        if layout.sonar:
            stale_clear = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
            plane = put(planes, plane, stale_clear)
            plane = put(planes, plane, chart.stale_contacts)
    if not layout.names_sunk_ships:
        return put_count(layout, planes, plane, chart.ships_left, layout.ships)
    for ship in range(layout.ships):
        plane = put_flag(layout, planes, plane, bool(chart.unnamed >> ship & 1))
    return plane


@inline
def put_own_waters(layout: Layout, view: ViewState, planes: Planes, plane: int) -> int:
    incoming = view.incoming
    wrecks = view.occupied
    for ship in range(layout.ships):
        is_afloat = view.afloat >> ship & 1
        cells = kept(hull(layout, ship, view.placements[ship]), is_afloat)
        wrecks &= ~cells
        plane = put(planes, plane, cells)
    hits = incoming.fired & ~(incoming.misses | wrecks)
    plane = put(planes, plane, incoming.misses)
    plane = put(planes, plane, hits)
    plane = put(planes, plane, wrecks)
    if layout.sonar:
        plane = put(planes, plane, incoming.scanned)
        if layout.reposition:
            plane = put(planes, plane, incoming.stale_scanned)
    return plane


@inline
def put_flag(layout: Layout, planes: Planes, plane: int, flag: bool) -> int:
    return put(planes, plane, kept(layout.board, flag))


@inline
def put_count(layout: Layout, planes: Planes, plane: int, count: int, length: int) -> int:
    """A thermometer code: plane `n` of `length` is all ones if the count is above `n`."""
    for threshold in range(length):
        plane = put_flag(layout, planes, plane, count > threshold)
    return plane
