"""Whose move it is, and when the game ends."""

from salvo_gym.engine.kernels.legality import is_placing, volley_size
from salvo_gym.engine.kernels.state import NOBODY, GameState, Layout
from salvo_gym.engine.native.jit import jit


@jit
def begin_play(layout: Layout, game: GameState) -> None:
    """The starter places its fleet, then the other player does, and then the starter shoots."""
    other = 1 - game.first
    game.views[game.first].starts, game.views[other].starts = True, False
    waits = is_placing(layout, game.views[other]) and not is_placing(layout, game.views[game.first])
    begin_turn(layout, game, other if waits else game.first)


@jit
def begin_turn(layout: Layout, game: GameState, player: int) -> None:
    me, enemy = game.views[player], game.views[1 - player]
    game.player = player
    me.shots_left, enemy.shots_left = volley_size(layout, me.incoming.ships_left), 0
    me.has_shot = enemy.has_shot = False


@jit
def end_shot(layout: Layout, game: GameState, is_hit: bool) -> None:
    player = game.player
    me = game.views[player]
    me.turns += 1
    me.has_shot = True
    if not (is_hit and layout.extra_shot):
        me.shots_left -= 1
    if me.chart.ships_left == 0 or me.passes == layout.cells:
        end_game(game, player if me.chart.ships_left == 0 else 1 - player)
    elif me.shots_left == 0:
        begin_turn(layout, game, player if layout.solo else 1 - player)


@jit
def end_game(game: GameState, winner: int) -> None:
    game.player, game.winner = NOBODY, winner
    for player in range(2):
        game.views[player].shots_left = 0
        game.views[player].has_shot = False


@jit
def reward(layout: Layout, game: GameState, player: int) -> int:
    """For the move that was just made."""
    if layout.solo:
        return 0 if not game.event_count else -1 if player == 0 else int(layout.hide_and_seek)
    return 0 if game.winner == NOBODY else 1 if game.winner == player else -1
