"""Which moves a player may make, from that player's view alone."""

from salvo_gym.engine.action_planes import FORCED_PASS, pinged_cell, ship_and_placement
from salvo_gym.engine.kernels.geometry import (
    around,
    claimed_by,
    hull,
    nothing,
    only,
    starts_both_ways,
)
from salvo_gym.engine.kernels.knowledge import unexplored, unfired
from salvo_gym.engine.kernels.state import VERTICAL, Layout, ViewState
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, kept, without_first
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.native.planes import new_planes, put, write_planes

# In place of an action: it is always illegal.
NO_ACTION = -1


@jit
def volley_size(layout: Layout, ships_afloat: int) -> int:
    """The shots in a turn."""
    return layout.fixed_volley or ships_afloat


@jit
def is_placing(layout: Layout, view: ViewState) -> bool:
    return view.placed < layout.ships


@jit
def may_attack(layout: Layout, view: ViewState) -> bool:
    return view.shots_left > 0 and not is_placing(layout, view)


@jit
def may_reposition(layout: Layout, view: ViewState) -> bool:
    return view.reposition_left and not view.has_shot and may_attack(layout, view)


@jit
def movable_ships(layout: Layout, view: ViewState) -> int:
    """A bit for each ship that may be placed or repositioned now."""
    if view.shots_left and is_placing(layout, view):
        return 1 << view.placed
    return view.afloat if may_reposition(layout, view) else 0


@jit
def ping_centres(layout: Layout, view: ViewState) -> Bitboard:
    if view.pings_left == 0:
        return nothing(layout)
    return around(layout, unexplored(layout, view.chart))


@inline
def destinations(layout: Layout, view: ViewState, ship: int, orientation: int) -> Bitboard:
    """The top-left cells to which a ship that is afloat, or the next to be placed, could go."""
    across, down = destinations_both_ways(layout, view, ship)
    return down if orientation == VERTICAL else across


@inline
def destinations_both_ways(layout: Layout, view: ViewState, ship: int) -> tuple[Bitboard, Bitboard]:
    placement = view.placements[ship]
    is_on_board = ship < view.placed
    own = kept(hull(layout, ship, placement), is_on_board)
    blocked = claimed_by(layout, view.occupied & ~own) | view.incoming.fired
    across, down = starts_both_ways(layout, ship, ~blocked)

    # A reposition must change the placement, so leave out the one that the ship has.
    here = own & ~without_first(own)
    here_down = kept(here, placement & 1)
    here_across = here ^ here_down
    return across & ~here_across, down & ~here_down


@jit
def is_legal(layout: Layout, view: ViewState, action: int) -> bool:
    if action >= layout.actions.attacks:
        if action == FORCED_PASS:
            return False
        ship, placement = ship_and_placement(layout.actions, action)
        if not movable_ships(layout, view) >> ship & 1:
            return False
        start = placement >> 1
        orientation = placement & 1
        return bool(destinations(layout, view, ship, orientation) & only(layout, start))
    if action == NO_ACTION or not may_attack(layout, view):
        return False
    if action < layout.cells:
        return bool(unfired(layout, view.chart) & only(layout, action))
    centre = pinged_cell(layout.actions, action)
    return bool(ping_centres(layout, view) & only(layout, centre))


@jit
def write_mask(layout: Layout, view: ViewState, out: Items[int]) -> None:
    """Write a byte for each action: 1 if it is legal, and otherwise 0."""
    planes = new_planes(layout.board)
    shots = nothing(layout)
    pings = nothing(layout)
    if may_attack(layout, view):
        shots = unfired(layout, view.chart)
        pings = ping_centres(layout, view)
    elif not view.shots_left:
        shots = layout.origin  # Samplers need one action, even if there is no move to make.
    planes[0] = shots
    plane = put(planes, 1, pings) if layout.sonar else 1
    movable = movable_ships(layout, view)
    for ship in range(layout.actions.ships):
        across = nothing(layout)
        down = nothing(layout)
        if movable >> ship & 1:
            across, down = destinations_both_ways(layout, view, ship)
        plane = put(planes, plane, across)
        plane = put(planes, plane, down)
    write_planes(out, planes, plane, layout.cells)
