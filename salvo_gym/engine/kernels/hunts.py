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
        game = item(states, row)
        log = items(logs, row)
        seen = items(seen_logs, row)

        # Give the hider its view, and the seeker what that view says that it knows.
        player = item(hiders, row).player
        ship = ships[row]
        game.views[player] = item(hiders, row)
        hider = game.views[player]
        seeker = game.views[1 - player]
        seeker.chart = hider.incoming
        seeker.pings_left = hider.enemy_pings_left
        seeker.stream = streams[row]
        while game.event_count < seen_logs.shape[1] and seen[game.event_count].player != NOBODY:
            log[game.event_count] = seen[game.event_count]
            game.event_count += 1

        if ship == NOBODY:
            if not is_placing(layout, hider):
                hider.occupied = nothing(layout)
            hider.afloat = (1 << layout.ships) - 1  # Or a sinking would name the unplaced ones too.
        else:
            vanishes = destinations[row] == NOWHERE
            placement = hider.placements[ship] if vanishes else destinations[row]
            event = new_event(game, log, player)
            reposition(layout, hider, seeker, ship, placement, event)
            if vanishes:
                hider.occupied &= ~hull(layout, ship, placement)
        begin_turn(layout, game, 1 - player)


@entry
def follow_hunts(
    layouts: Array[Layout],
    states: Array[GameState],
    ships: Array[int],
    first_attacks: Array[int],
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
        hider = game.views[1 - game.player]
        if hider.occupied & ~chart.fired:
            last_sinkings[row] += 1
        while unseen:
            first_attacks[row, first(unseen)] += 1
            unseen = without_first(unseen)


@jit
def _fits(layout: Layout, ship: int, water: Bitboard) -> bool:
    """Whether that ship, or with NOBODY any, could lie wholly in `water`."""
    for index in range(2 * layout.ships):
        candidate = index >> 1
        orientation = index & 1
        if ship != NOBODY and ship != candidate:
            continue
        if starts_within(layout, candidate, orientation, water):
            return True
    return False
