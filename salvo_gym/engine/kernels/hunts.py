"""One-sided games, in which a seeker takes every turn against a hider's fleet."""

from salvo_gym.engine.kernels.geometry import hull, nothing, starts_within
from salvo_gym.engine.kernels.knowledge import ruled_out, unexplored
from salvo_gym.engine.kernels.legality import is_placing
from salvo_gym.engine.kernels.log import new_event
from salvo_gym.engine.kernels.moves import reposition
from salvo_gym.engine.kernels.state import NOBODY, EventState, GameState, Key, Layout, ViewState
from salvo_gym.engine.kernels.turns import begin_turn, end_game
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items

# In place of a destination.
NOWHERE = -1


@entry
def start_hunts(
    layouts: Array[Layout],
    states: Array[GameState],
    logs: Array[EventState],
    hiders: Array[ViewState],
    seen_logs: Array[EventState],
    streams: Array[Key],
    ships: Array[int],
    destinations: Array[int],
) -> None:
    """Turn newly dealt solo games into hunts. `EmptyHunts` says what NOBODY as the ship means."""
    layout = item(layouts, 0)
    for row in range(len(states)):
        game, log, seen = item(states, row), items(logs, row), items(seen_logs, row)
        player, ship = item(hiders, row).player, ships[row]
        game.views[player] = item(hiders, row)
        hider, seeker = game.views[player], game.views[1 - player]
        seeker.chart, seeker.pings_left = hider.incoming, hider.enemy_pings_left
        seeker.stream = streams[row]
        while game.event_count < seen_logs.shape[1] and seen[game.event_count].player != NOBODY:
            log[game.event_count] = seen[game.event_count]
            game.event_count += 1
        if ship == NOBODY:
            hider.occupied = hider.occupied if is_placing(layout, hider) else nothing(layout)
            hider.afloat = (1 << layout.ships) - 1  # Or a sinking would name the unplaced ones too.
        else:
            placement = (
                hider.placements[ship] if destinations[row] == NOWHERE else destinations[row]
            )
            reposition(layout, hider, seeker, ship, placement, new_event(game, log, player))
            if destinations[row] == NOWHERE:
                hider.occupied &= ~hull(layout, ship, placement)
        begin_turn(layout, game, 1 - player)


@entry
def follow_hunts(
    layouts: Array[Layout],
    states: Array[GameState],
    ships: Array[int],
    first_looks: Array[int],
    last_sinkings: Array[int],
) -> None:
    """Count the coming turn for every unseen cell, or end a hunt that has left no place to hide."""
    layout = item(layouts, 0)
    for row in range(len(states)):
        game = item(states, row)
        if game.player == NOBODY:
            continue
        chart = game.views[game.player].chart
        unseen = unexplored(layout, chart) & ~ruled_out(layout, chart)
        if not _fits(layout, ships[row], unseen):
            end_game(game, game.player)
            continue
        if game.views[1 - game.player].occupied & ~chart.fired:
            last_sinkings[row] += 1
        while unseen:
            first_looks[row, first(unseen)] += 1
            unseen = without_first(unseen)


@jit
def _fits(layout: Layout, ship: int, water: Bitboard) -> bool:
    """Whether that ship, or with NOBODY any, could lie wholly in `water`."""
    for index in range(2 * layout.ships):
        is_meant = ship == NOBODY or ship == index >> 1
        if is_meant and starts_within(layout, index >> 1, index & 1, water):
            return True
    return False
