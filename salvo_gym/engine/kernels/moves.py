"""What each move does. Every environment, agent and command plays through `play`."""

from typing import Any

from salvo_gym.engine.kernels.geometry import around, hull, nothing, only
from salvo_gym.engine.kernels.legality import (
    FIRE_PLANE,
    first_reposition_plane,
    is_legal,
    volley_size,
)
from salvo_gym.engine.kernels.state import (
    HIT,
    MISS,
    NOBODY,
    PASS,
    PING,
    REPOSITION,
    SUNK,
    ChartState,
    EventState,
    GameState,
    Layout,
    ViewState,
)
from salvo_gym.engine.native.bitboards import Bitboard, without_first
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.native.structs import items


@jit
def play(layout: Layout, game: GameState, action: int) -> bool:
    """Make the current player's move, and tell whether it was legal. An illegal one is a pass."""
    me, enemy = game.views[game.player], game.views[1 - game.player]
    plane = action // layout.cells
    cell = action - plane * layout.cells
    event = game.last_event
    event.player, event.cell, event.ship, event.detail = game.player, cell, NOBODY, 0
    game.event_count += 1

    legal = is_legal(layout, me, plane, cell)
    if not legal:
        event.kind = PASS
        event.cell = 0
        me.passes += 1
    elif plane == FIRE_PLANE:
        fire(layout, me.chart, enemy, cell, event)
    elif plane < first_reposition_plane(layout):
        ping(layout, me, enemy, cell, event)
    else:
        index = plane - first_reposition_plane(layout)
        reposition(layout, me, enemy, index >> 1, 2 * cell + (index & 1), event)
        return True
    enemy.incoming = me.chart
    end_shot(layout, game)
    return legal


@jit
def fire(layout: Layout, chart: ChartState, enemy: ViewState, cell: int, event: EventState) -> None:
    target = only(layout, cell)
    chart.fired |= target
    chart.contacts &= ~target
    chart.stale_contacts &= ~target
    if not target & enemy.occupied:
        chart.misses |= target
        event.kind = MISS
        return

    ship = 0
    while not target & hull(layout, ship, enemy.placements[ship]):
        ship += 1
    cells = hull(layout, ship, enemy.placements[ship])
    if cells & ~chart.fired:
        chart.hits |= target
        event.kind = HIT
        return

    enemy.afloat &= ~(1 << ship)
    chart.ships_left -= 1
    if layout.names_sunk_ships:
        chart.unnamed = enemy.afloat
        chart.sunk |= cells
    else:
        chart.sunk |= target
    chart.hits &= ~chart.sunk
    chart.stale_hits &= ~chart.sunk
    event.kind, event.ship, event.detail = SUNK, ship, enemy.placements[ship]


@jit
def ping(layout: Layout, me: ViewState, enemy: ViewState, cell: int, event: EventState) -> None:
    window = around(layout, only(layout, cell))
    found = window & enemy.occupied
    me.chart.scanned |= window
    me.chart.contacts |= found & ~me.chart.fired
    if me.pings_left > 0:
        me.pings_left -= 1
        enemy.enemy_pings_left -= 1
    event.kind, event.detail = PING, window_bits(window, found)


@jit
def window_bits(window: Bitboard, found: Bitboard) -> int:
    """Which of a window's cells were found: bit `i` stands for its `i`-th, in row-major order."""
    bits = 0
    index = 0
    while found:
        rest = without_first(window)
        bits |= int(bool(found & ~rest)) << index
        window, found = rest, found & rest
        index += 1
    return bits


@jit
def reposition(
    layout: Layout, me: ViewState, enemy: ViewState, ship: int, placement: int, event: EventState
) -> None:
    me.occupied &= ~hull(layout, ship, me.placements[ship])
    me.occupied |= hull(layout, ship, placement)
    me.placements[ship] = placement
    me.reposition_left = False
    make_stale(layout, enemy.chart)
    me.incoming = enemy.chart
    event.kind, event.cell, event.ship, event.detail = REPOSITION, 0, ship, placement


@jit
def make_stale(layout: Layout, chart: ChartState) -> None:
    chart.stale_hits, chart.hits = chart.hits, nothing(layout)
    chart.stale_scanned, chart.scanned = chart.scanned, nothing(layout)
    chart.stale_contacts, chart.contacts = chart.contacts, nothing(layout)
    chart.ships_at_move = chart.ships_left


@jit
def end_shot(layout: Layout, game: GameState) -> None:
    player = game.player
    me = game.views[player]
    me.turns += 1
    me.shots_left -= 1
    if me.chart.ships_left == 0 or me.passes == layout.cells:
        game.winner = player if me.chart.ships_left == 0 else 1 - player
        game.player = NOBODY
        me.shots_left = 0
    elif me.shots_left == 0:
        begin_turn(layout, game, player if layout.solo else 1 - player)


@jit
def begin_turn(layout: Layout, game: GameState, player: int) -> None:
    game.player = player
    game.views[1 - player].shots_left = 0
    game.views[player].shots_left = volley_size(layout, game.views[player])


@jit
def log_last_event(game: GameState, logs: Any, index: int) -> None:
    """Append to a game's log, unless the batch keeps none."""
    if logs.shape[1]:
        items(logs, index)[game.event_count - 1] = game.last_event
