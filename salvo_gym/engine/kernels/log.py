"""A game's log: adding to it, keeping its secrets, and reading its moves back."""

from salvo_gym.engine.action_planes import ping_action, ship_action
from salvo_gym.engine.kernels.legality import NO_ACTION
from salvo_gym.engine.kernels.state import (
    NOBODY,
    PASS,
    PING,
    REPOSITION,
    SUNK,
    EventState,
    GameState,
    Layout,
    Log,
)
from salvo_gym.engine.native.jit import jit


def log_capacity(cells: int) -> int:
    """For each cell a player has at most a shot, a pass and two pings. It repositions once."""
    return 2 * (4 * cells + 1)


@jit
def new_event(game: GameState, log: Log, player: int) -> EventState:
    """Append a pass, for a move to fill in."""
    event = log[game.event_count]
    game.event_count += 1
    clear_event(event, player)
    return event


@jit
def clear_event(event: EventState, player: int) -> None:
    event.kind = PASS
    event.player = player
    event.cell = 0
    event.ship = NOBODY
    event.detail = 0


@jit
def is_secret(names_sunk_ships: bool, kind: int, player: int, viewer: int) -> bool:
    """Whether an event's ship and placement are kept from `viewer`."""
    if kind == REPOSITION:
        return player != viewer
    return kind == SUNK and not names_sunk_ships


@jit
def copy_as_seen(
    layout: Layout, game: GameState, log: Log, viewer: int, copy: Log, room: int
) -> None:
    """Fill a copy of a log, without its secrets. Any room to spare gets events of NOBODY."""
    for index in range(room):
        event = copy[index]
        if index >= game.event_count:
            clear_event(event, NOBODY)
            continue
        copy[index] = log[index]
        if is_secret(layout.names_sunk_ships, event.kind, event.player, viewer):
            event.ship = NOBODY
            event.detail = 0


@jit
def action_of(layout: Layout, event: EventState) -> int:
    """`NO_ACTION` for a pass, and for a reposition that is secret."""
    if event.kind <= SUNK:  # A shot.
        return event.cell
    if event.kind == PING:
        return ping_action(layout.actions, event.cell)
    if event.ship == NOBODY:
        return NO_ACTION
    return ship_action(layout.actions, event.ship, event.detail)
