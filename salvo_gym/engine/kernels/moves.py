"""What each move does. Every environment, agent and command plays through `play`."""

from salvo_gym.engine.action_planes import pinged_cell, ship_and_placement
from salvo_gym.engine.kernels.geometry import around, hull, nothing, only
from salvo_gym.engine.kernels.legality import is_legal, is_placing
from salvo_gym.engine.kernels.log import new_event
from salvo_gym.engine.kernels.opening import place
from salvo_gym.engine.kernels.state import (
    HIT,
    MISS,
    PING,
    REPOSITION,
    SUNK,
    ChartState,
    EventState,
    GameState,
    Layout,
    Log,
    ViewState,
)
from salvo_gym.engine.kernels.turns import end_shot
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.jit import inline, jit


@jit
def play(layout: Layout, game: GameState, log: Log, action: int) -> None:
    """Make the current player's move, in a game that isn't over. An illegal one is a pass."""
    me = game.views[game.player]
    enemy = game.views[1 - game.player]
    me.erred = not is_legal(layout, me, action)
    if is_placing(layout, me):
        place(layout, game, me, action)
        return

    event = new_event(game, log, game.player)
    if me.erred:
        me.passes += 1
    elif action < layout.cells:
        fire(layout, me.chart, enemy, action, event)
    elif action < layout.actions.attacks:
        ping(layout, me, enemy, pinged_cell(layout.actions, action), event)
    else:
        ship, placement = ship_and_placement(layout.actions, action)
        reposition(layout, me, enemy, ship, placement, event)
        return  # A reposition doesn't use up the shot.
    enemy.incoming = me.chart
    is_hit = HIT <= event.kind <= SUNK
    end_shot(layout, game, is_hit)


@jit
def fire(layout: Layout, chart: ChartState, enemy: ViewState, cell: int, event: EventState) -> None:
    target = only(layout, cell)
    kind = MISS
    ship = 0
    if target & enemy.occupied:
        while not target & hull(layout, ship, enemy.placements[ship]):
            ship += 1
        intact = hull(layout, ship, enemy.placements[ship]) & ~(chart.fired | target)
        kind = HIT if intact else SUNK
    event.kind = kind
    event.cell = cell
    if kind == SUNK:
        enemy.afloat &= ~(1 << ship)
        event.ship = ship
        event.detail = enemy.placements[ship]
    chart_shot(layout, chart, target, kind, event)


@inline
def chart_shot(
    layout: Layout, chart: ChartState, target: Bitboard, kind: int, event: EventState
) -> None:
    """Mark a shot's result on the attacker's chart."""
    chart.fired |= target
    chart.contacts &= ~target
    chart.stale_contacts &= ~target
    if kind == MISS:
        chart.misses |= target
    elif kind == HIT:
        chart.hits |= target
    else:
        chart.ships_left -= 1
        chart.sunk |= target
        if layout.names_sunk_ships:
            chart.unnamed &= ~(1 << event.ship)
            chart.sunk |= hull(layout, event.ship, event.detail)
        chart.hits &= ~chart.sunk
        chart.stale_hits &= ~chart.sunk


@jit
def ping(layout: Layout, me: ViewState, enemy: ViewState, cell: int, event: EventState) -> None:
    window = around(layout, only(layout, cell))
    found = window & enemy.occupied
    chart_ping(me, enemy, window, found)
    event.kind = PING
    event.cell = cell
    event.detail = window_bits(layout, cell, found)


@inline
def chart_ping(me: ViewState, enemy: ViewState, window: Bitboard, found: Bitboard) -> None:
    """Mark a ping's finds on the attacker's chart, and count the ping."""
    me.chart.scanned |= window
    me.chart.contacts |= found & ~me.chart.fired
    if me.pings_left > 0:
        me.pings_left -= 1
        enemy.enemy_pings_left -= 1


@jit
def window_bits(layout: Layout, centre: int, found: Bitboard) -> int:
    """Which cells of the 3x3 window were found, as nine bits in row-major order."""
    bits = 0
    while found:
        cell = first(found)
        down = cell // layout.cols - centre // layout.cols  # From the centre: -1, 0 or 1.
        across = cell - centre - down * layout.cols
        bit = 3 * (down + 1) + (across + 1)
        bits |= 1 << bit
        found = without_first(found)
    return bits


@jit
def reposition(
    layout: Layout, me: ViewState, enemy: ViewState, ship: int, placement: int, event: EventState
) -> None:
    me.occupied &= ~hull(layout, ship, me.placements[ship])
    me.occupied |= hull(layout, ship, placement)
    me.moved_ship = ship
    me.moved_from = me.placements[ship]
    me.placements[ship] = placement
    me.reposition_left = False
    make_stale(layout, enemy.chart)
    me.incoming = enemy.chart
    event.kind = REPOSITION
    event.ship = ship
    event.detail = placement


@jit
def make_stale(layout: Layout, chart: ChartState) -> None:
    """After the enemy's reposition, any hit or sonar reading so far may be out of date."""
    chart.stale_hits = chart.hits
    chart.hits = nothing(layout)
    chart.stale_scanned = chart.scanned
    chart.scanned = nothing(layout)
    chart.stale_contacts = chart.contacts
    chart.contacts = nothing(layout)
    chart.ships_at_move = chart.ships_left
