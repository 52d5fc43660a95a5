"""The structs that hold a game. Kernels take them by reference; batches are arrays of them."""

from typing import Annotated, TypeAlias

import numpy as np

from salvo_gym.engine.action_planes import ActionPlanes
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard

MAX_SHIPS = 20
NOBODY = -1  # In place of a player or a ship.
UNLIMITED = -1  # In place of a number of pings.
SEEKER, HIDER = 0, 1  # The players of hide-and-seek.

Key: TypeAlias = Annotated[int, np.uint64]  # A state of the random generator in `keys.py`.
Short: TypeAlias = Annotated[int, np.int16]
Byte: TypeAlias = Annotated[int, np.int8]

# A placement is `2 * top-left cell + orientation`.
HORIZONTAL, VERTICAL = 0, 1
# The kinds of event.
MISS, HIT, SUNK, PING, REPOSITION, PASS = range(6)


class ChartState:
    """What an attacker has learned about the other side's waters. The defender knows it too."""

    fired: Bitboard
    misses: Bitboard
    hits: Bitboard  # Fresh, and not reported as part of a sunk ship.
    sunk: Bitboard  # Whole ships, or under flag reports the sinking shots alone.
    scanned: Bitboard
    contacts: Bitboard  # Found by sonar and not yet fired at.
    stale_hits: Bitboard
    stale_scanned: Bitboard
    stale_contacts: Bitboard
    unnamed: int  # A bit for each ship that no sinking has named.
    ships_left: Short
    ships_at_move: Short  # How many were afloat at the reposition; 0 until then.


class ViewState:
    """All that one player knows. It has no field for the enemy's ships."""

    chart: ChartState  # Of the enemy's waters.
    incoming: ChartState  # The enemy's chart of these waters.
    occupied: Bitboard  # The cells of the player's own ships.
    stream: Key  # The source of this player's random choices.
    placements: Annotated[list[Short], MAX_SHIPS]  # From `placed` on, those of the seeded fleet.
    afloat: int  # A bit for each own ship.
    pings_left: int
    enemy_pings_left: int
    shots_left: Short  # In this turn; 0 while waiting, and once the game is over.
    turns: Short
    passes: Short
    moved_from: Short  # Where `moved_ship` first lay.
    moved_ship: Byte  # NOBODY until the reposition.
    placed: Byte  # How many own ships are on the board.
    player: Byte
    starts: bool  # Whether this player has the first turn.
    reposition_left: bool
    has_shot: bool  # In this turn.
    erred: bool  # Whether the latest move was illegal.
    misplaced: bool  # Whether a placing move was.


class EventState:
    """One move in a game's log."""

    kind: Byte
    player: Byte
    cell: Short
    ship: Short  # Of a sinking or a reposition; NOBODY where that is hidden.
    detail: Short  # That ship's placement, or a ping's finds as nine bits.


Log: TypeAlias = Items[EventState]


class GameState:
    """A whole game: what each player knows, and whose move it is."""

    views: Annotated[list[ViewState], 2]
    seed: Key
    event_count: Short
    first: Byte
    player: Byte  # Whose turn it is, or NOBODY once the game is over.
    winner: Byte


class Layout:
    """The rules, as the tables that kernels need."""

    board: Bitboard
    origin: Bitboard  # Cell 0 alone.
    has_left: Bitboard  # The cells with a neighbour on that side.
    has_right: Bitboard
    rim: Bitboard
    dark: Bitboard  # The dark squares of a chessboard.
    # These two are indexed by `2 * ship + orientation`.
    shapes: Annotated[list[Bitboard], 2 * MAX_SHIPS]  # The ship as it lies from cell 0.
    starts: Annotated[list[Bitboard], 2 * MAX_SHIPS]  # The top-left cells that keep it on board.
    lengths: Annotated[list[int], MAX_SHIPS]
    opening: ViewState  # A view before the fleet is placed.
    actions: ActionPlanes
    rows: int
    cols: int
    cells: int
    ships: int
    longest: int  # The length of the longest ship.
    fixed_volley: int  # The shots in a turn, or 0 for one for each ship afloat.
    shot_channels: int  # How many channels count the shots left, and the pings left.
    ping_channels: int
    shows_has_shot: bool
    sonar: bool
    reposition: bool
    names_sunk_ships: bool
    placement: bool
    touching: bool
    extra_shot: bool
    solo: bool  # Player 0 takes every turn.
    hide_and_seek: bool  # And before that, player 1 places its fleet.
