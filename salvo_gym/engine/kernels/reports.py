"""Moves whose results are told, since the fleet that gave them is held elsewhere."""

from salvo_gym.engine.kernels.geometry import around, nothing, only
from salvo_gym.engine.kernels.log import new_event
from salvo_gym.engine.kernels.moves import chart_ping, chart_shot, make_stale, window_bits
from salvo_gym.engine.kernels.state import (
    HIT,
    NOBODY,
    PING,
    REPOSITION,
    SUNK,
    EventState,
    GameState,
    Layout,
)
from salvo_gym.engine.kernels.turns import begin_turn, end_shot
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items


@entry
def play_reported(
    layouts: Array[Layout],
    states: Array[GameState],
    logs: Array[EventState],
    kind: int,
    cell: int,
    ship: int,
    placement: int,
    finds: Array[int],
) -> None:
    """As `play` in a batch of one, for a move that is checked. It looks at neither fleet."""
    layout = item(layouts, 0)
    game = item(states, 0)
    me = game.views[game.player]
    enemy = game.views[1 - game.player]
    event = new_event(game, items(logs, 0), game.player)
    event.kind = kind
    event.cell = cell
    event.ship = ship
    event.detail = placement
    if kind == REPOSITION:
        me.reposition_left = False
        make_stale(layout, enemy.chart)
        me.incoming = enemy.chart
        return
    if kind <= SUNK:
        chart_shot(layout, me.chart, only(layout, cell), kind, event)
    elif kind == PING:
        found = nothing(layout)
        for index in range(len(finds)):
            found |= only(layout, finds[index])
        window = around(layout, only(layout, cell))
        chart_ping(me, enemy, window, found)
        event.detail = window_bits(layout, cell, found)
    else:
        me.passes += 1
    enemy.incoming = me.chart
    is_hit = HIT <= kind <= SUNK
    end_shot(layout, game, is_hit)


@entry
def give_turn(layouts: Array[Layout], states: Array[GameState], player: int) -> None:
    """In a one-sided report, the enemy has a turn only to reposition, and then gives it back."""
    for row in range(len(states)):
        game = item(states, row)
        if game.player != NOBODY and game.player != player:
            game.views[1].reposition_left = player == 1
            begin_turn(item(layouts, 0), game, player)
