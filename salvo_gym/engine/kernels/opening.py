"""The start of a game: dealing it from its seed, and placing the fleets."""

from salvo_gym.engine.action_planes import ship_action, ship_and_placement
from salvo_gym.engine.kernels.geometry import hull, nothing
from salvo_gym.engine.kernels.keys import FLEET, STREAM, first_player, key_for
from salvo_gym.engine.kernels.legality import (
    destinations,
    destinations_both_ways,
    is_legal,
    is_placing,
)
from salvo_gym.engine.kernels.sampling import draw_fleet
from salvo_gym.engine.kernels.state import (
    HIDER,
    HORIZONTAL,
    NOBODY,
    VERTICAL,
    GameState,
    Key,
    Layout,
    ViewState,
)
from salvo_gym.engine.kernels.turns import begin_play
from salvo_gym.engine.native.bitboards import first
from salvo_gym.engine.native.jit import jit


@jit
def deal(layout: Layout, game: GameState, seed: Key) -> None:
    """Start the game that `seed` stands for."""
    game.seed = seed
    game.event_count = 0
    game.winner = NOBODY
    game.first = 0 if layout.solo else first_player(seed)
    for player in range(2):
        game.views[player] = layout.opening
        view = game.views[player]
        view.player = player
        view.stream = key_for(seed, STREAM + player)
        key = key_for(seed, FLEET + player)
        if layout.hide_and_seek and player == HIDER:
            view.placed = 0
            view.afloat = 0
        elif layout.hide_and_seek:
            # The seeker always has seed 0's fleet, so its observation depends on its chart alone.
            seed_zero = seed ^ seed  # As a uint64.
            key = key_for(seed_zero, FLEET + player)
        occupied = draw_fleet(layout, key, view.placements)
        view.occupied = nothing(layout) if is_placing(layout, view) else occupied
    begin_play(layout, game)


@jit
def place(layout: Layout, game: GameState, view: ViewState, action: int) -> None:
    """Make a placing move. An illegal one, or a dead end, gives the player its seeded fleet."""
    view.misplaced = view.erred
    if not view.erred:
        ship, placement = ship_and_placement(layout.actions, action)
        view.placements[ship] = placement
        launch(layout, view, ship + 1)
    if view.erred or is_dead_end(layout, view):
        take_seeded_fleet(layout, game, view)
    begin_play(layout, game)


@jit
def is_dead_end(layout: Layout, view: ViewState) -> bool:
    """Whether the ships placed so far leave no room for the next."""
    if not is_placing(layout, view):
        return False
    across, down = destinations_both_ways(layout, view, view.placed)
    return not across | down


@jit
def take_seeded_fleet(layout: Layout, game: GameState, view: ViewState) -> None:
    draw_fleet(layout, key_for(game.seed, FLEET + view.player), view.placements)
    launch(layout, view, layout.ships)


@jit
def launch(layout: Layout, view: ViewState, ships: int) -> None:
    """Put the first `ships` of the placements on the board."""
    view.placed = ships
    view.afloat = (1 << ships) - 1
    view.occupied = nothing(layout)
    for ship in range(ships):
        view.occupied |= hull(layout, ship, view.placements[ship])


@jit
def seeded_placing(layout: Layout, view: ViewState) -> int:
    """Place the next ship as the seeded fleet has it or, if that is taken, wherever it fits."""
    ship = view.placed
    action = ship_action(layout.actions, ship, view.placements[ship])
    if is_legal(layout, view, action):
        return action
    orientation = HORIZONTAL if destinations(layout, view, ship, HORIZONTAL) else VERTICAL
    cell: int = first(destinations(layout, view, ship, orientation))
    return ship_action(layout.actions, ship, 2 * cell + orientation)
