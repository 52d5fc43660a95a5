"""Whose move it is, and when the game ends."""

from salvo_gym.engine.kernels.legality import is_placing, volley_size
from salvo_gym.engine.kernels.state import NOBODY, SEEKER, GameState, Layout
from salvo_gym.engine.native.jit import jit


@jit
def begin_play(layout: Layout, game: GameState) -> None:
    """The starter places its fleet, then the other player does, and then the starter shoots."""
    other = 1 - game.first
    game.views[game.first].starts = True
    game.views[other].starts = False
    starter_has_placed = not is_placing(layout, game.views[game.first])
    if starter_has_placed and is_placing(layout, game.views[other]):
        begin_turn(layout, game, other)
    else:
        begin_turn(layout, game, game.first)


@jit
def begin_turn(layout: Layout, game: GameState, player: int) -> None:
    me = game.views[player]
    enemy = game.views[1 - player]
    game.player = player
    me.shots_left = volley_size(layout, me.incoming.ships_left)
    enemy.shots_left = 0
    me.has_shot = False
    enemy.has_shot = False


@jit
def end_shot(layout: Layout, game: GameState, is_hit: bool) -> None:
    """Count a shot, ping or pass. Then end the game, hand over the turn, or let it go on."""
    player = game.player
    me = game.views[player]
    me.turns += 1
    me.has_shot = True
    if not (is_hit and layout.extra_shot):
        me.shots_left -= 1
    if me.chart.ships_left == 0:
        end_game(game, player)
    elif me.passes == layout.cells:
        end_game(game, 1 - player)
    elif me.shots_left == 0:
        begin_turn(layout, game, player if layout.solo else 1 - player)


@jit
def end_game(game: GameState, winner: int) -> None:
    game.player = NOBODY
    game.winner = winner
    for player in range(2):
        game.views[player].shots_left = 0
        game.views[player].has_shot = False


@jit
def reward(layout: Layout, game: GameState, player: int) -> int:
    """For the move that was just made."""
    if layout.solo:
        if game.event_count == 0:  # No turn was taken yet, so that move placed a ship.
            return 0
        if player == SEEKER:
            return -1
        return 1 if layout.hide_and_seek else 0
    if game.winner == NOBODY:
        return 0
    return 1 if game.winner == player else -1
