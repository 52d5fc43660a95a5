"""The start of a game: uniform random fleets, and who moves first."""

from typing import Any

from salvo_gym.engine.kernels.geometry import hull, nothing
from salvo_gym.engine.kernels.keys import FLEET, STREAM, below, first_player, fork, key_for
from salvo_gym.engine.kernels.moves import begin_turn
from salvo_gym.engine.kernels.state import HORIZONTAL, NOBODY, VERTICAL, GameState, Key, Layout
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit


@jit
def random_placement(layout: Layout, ship: int, key: Key) -> int:
    length = layout.lengths[ship]
    per_row = max(layout.cols - length + 1, 0)
    horizontal = layout.rows * per_row
    vertical = max(layout.rows - length + 1, 0) * layout.cols
    index = below(key, horizontal + vertical)
    if index < horizontal:
        return 2 * (index + index // per_row * (length - 1)) + HORIZONTAL
    return 2 * (index - horizontal) + VERTICAL


@jit
def try_fleet(layout: Layout, key: Key, placements: Any) -> Bitboard:
    """Place every ship at random. Return the cells covered, or none if two ships overlap."""
    occupied = nothing(layout)
    for ship in range(layout.ships):
        placements[ship] = random_placement(layout, ship, fork(key, ship))
        cells = hull(layout, ship, placements[ship])
        if cells & occupied:
            return nothing(layout)
        occupied |= cells
    return occupied


@jit
def draw_fleet(layout: Layout, key: Key, placements: Any) -> Bitboard:
    """Draw uniformly from all legal fleets: an overlap starts the whole fleet again."""
    attempt = 0
    while True:
        occupied = try_fleet(layout, fork(key, attempt), placements)
        if occupied:
            return occupied
        attempt += 1


@jit
def deal(layout: Layout, game: GameState, seed: Key) -> None:
    """Start the game that `seed` stands for."""
    game.seed = seed
    game.event_count = 0
    game.winner = NOBODY
    for player in range(2):
        game.views[player] = layout.opening
        view = game.views[player]
        view.stream = key_for(seed, STREAM + player)
        view.occupied = draw_fleet(layout, key_for(seed, FLEET + player), view.placements)
    begin_turn(layout, game, 0 if layout.solo else first_player(seed))
