"""What `Games` calls: each kernel does one thing to the games at `indices`, which are checked."""

from salvo_gym.engine.kernels.keys import STREAM, key_for, next_seed
from salvo_gym.engine.kernels.legality import is_placing, write_mask
from salvo_gym.engine.kernels.log import copy_as_seen
from salvo_gym.engine.kernels.moves import play
from salvo_gym.engine.kernels.observation import write_observation
from salvo_gym.engine.kernels.opening import deal, launch, take_seeded_fleet
from salvo_gym.engine.kernels.state import NOBODY, EventState, GameState, Key, Layout, ViewState
from salvo_gym.engine.kernels.turns import begin_play, end_game, reward
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items, prefetch


@entry
def deal_games(
    layouts: Array[Layout], states: Array[GameState], indices: Array[int], seeds: Array[Key]
) -> None:
    """Without any seeds, each game takes the one that follows its own."""
    for row in range(len(indices)):
        game = item(states, indices[row])
        deal(item(layouts, 0), game, seeds[row] if len(seeds) else next_seed(game.seed))


@entry
def arrange_games(
    layouts: Array[Layout],
    states: Array[GameState],
    indices: Array[int],
    fleets: Array[int],
    first: int,
) -> None:
    """`fleets[row, player]` are placements. NOBODY there, or as `first`, changes nothing."""
    layout = item(layouts, 0)
    for row in range(len(indices)):
        game = item(states, indices[row])
        for player in range(2):
            if fleets[row, player, 0] != NOBODY:
                view = game.views[player]
                for ship in range(layout.ships):
                    view.placements[ship] = fleets[row, player, ship]
                launch(layout, view, layout.ships)
        if first != NOBODY:
            game.first = first
        begin_play(layout, game)


@entry
def step_games(
    layouts: Array[Layout],
    states: Array[GameState],
    logs: Array[EventState],
    indices: Array[int],
    actions: Array[int],
    rewards: Array[float],
) -> None:
    layout = item(layouts, 0)
    for row in range(len(indices)):
        game = item(states, indices[row])
        _fetch_ahead(states, logs, indices[row])
        if game.player != NOBODY:
            play(layout, game, items(logs, indices[row]), actions[row])
            for player in range(2):
                rewards[row, player] = reward(layout, game, player)


@entry
def forfeit_game(layouts: Array[Layout], states: Array[GameState], index: int, loser: int) -> None:
    layout = item(layouts, 0)
    game = item(states, index)
    for player in range(2):
        if is_placing(layout, game.views[player]):
            take_seeded_fleet(layout, game, game.views[player])
    end_game(game, 1 - loser)


@entry
def copy_games(
    states: Array[GameState],
    logs: Array[EventState],
    indices: Array[int],
    seeds: Array[Key],
    copies: Array[GameState],
    copied_logs: Array[EventState],
) -> None:
    """If there are seeds, they give the copies' players new streams."""
    for row in range(len(indices)):
        game = item(states, indices[row])
        items(copies, 0)[row] = game
        log = items(logs, indices[row])
        copied_log = items(copied_logs, row)
        for index in range(game.event_count):
            copied_log[index] = log[index]
        if len(seeds):
            for player in range(2):
                item(copies, row).views[player].stream = key_for(seeds[row], STREAM + player)


@entry
def observe_movers(layouts: Array[Layout], states: Array[GameState], out: Array[int]) -> None:
    for index in range(len(states)):
        _fetch_next(states, out, index)
        game = item(states, index)
        write_observation(item(layouts, 0), game.views[_mover(game)], items(out, index))


@entry
def mask_movers(layouts: Array[Layout], states: Array[GameState], out: Array[int]) -> None:
    for index in range(len(states)):
        _fetch_next(states, out, index)
        game = item(states, index)
        write_mask(item(layouts, 0), game.views[_mover(game)], items(out, index))


@entry
def copy_views(
    layouts: Array[Layout],
    states: Array[GameState],
    logs: Array[EventState],
    indices: Array[int],
    player: int,
    views: Array[ViewState],
    seen_logs: Array[EventState],
) -> None:
    """With NOBODY as `player`, each view is the mover's."""
    layout = item(layouts, 0)
    room = seen_logs.shape[1]
    for row in range(len(indices)):
        game = item(states, indices[row])
        viewer = _mover(game) if player == NOBODY else player
        items(views, 0)[row] = game.views[viewer]
        copy_as_seen(layout, game, items(logs, indices[row]), viewer, items(seen_logs, row), room)


@jit
def _mover(game: GameState) -> int:
    """Whoever is to move, or player 0 in a finished game."""
    return max(game.player, 0)


@jit
def _fetch_next(states: Array[GameState], out: Array[int], index: int) -> None:
    """Start loading the next game, and its row of `out`, into the processor's cache."""
    prefetch(item(states, index + 1), 1)
    prefetch(items(out, index + 1), out.size // len(out))


@jit
def _fetch_ahead(states: Array[GameState], logs: Array[EventState], index: int) -> None:
    """Start loading the end of the next game's log, and the game after that.

    A large batch's observations push the games out of the processor's cache between steps.
    """
    following = min(index + 1, len(states) - 1)
    log_end = item(states, following).event_count
    prefetch(items(logs, following)[log_end], 1)
    prefetch(item(states, index + 2), 1)
