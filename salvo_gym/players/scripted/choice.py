"""A compiled player's move."""

from salvo_gym.engine.kernels.geometry import only, pick
from salvo_gym.engine.kernels.keys import decision_key, fork
from salvo_gym.engine.kernels.knowledge import unfired
from salvo_gym.engine.kernels.legality import is_placing
from salvo_gym.engine.kernels.opening import seeded_placing
from salvo_gym.engine.kernels.state import Layout, ViewState
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.heat import new_heat
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item
from salvo_gym.players.scripted.attack import density_attack, hunt_target
from salvo_gym.players.scripted.density import weigh_cells
from salvo_gym.players.scripted.dodge import STAY, dodge
from salvo_gym.players.scripted.style import HUNT_TARGET, RANDOM, Style

_DODGE, _ATTACK = range(2)  # The uses of a move's key.


@jit
def choose(layout: Layout, style: Style, view: ViewState) -> int:
    """The action to play. It depends on the player's view and its stream alone."""
    if is_placing(layout, view):
        return seeded_placing(layout, view)
    key = decision_key(layout, view)
    action = dodge(layout, style, view, fork(key, _DODGE))
    if action != STAY:
        return action
    key = fork(key, _ATTACK)
    if style.algorithm == RANDOM:
        return pick(unfired(layout, view.chart), key)
    if style.algorithm == HUNT_TARGET:
        return hunt_target(layout, view, key)
    return density_attack(layout, style, view, key)


@entry
def choose_all(
    layouts: Array[Layout], styles: Array[Style], views: Array[ViewState], actions: Array[int]
) -> None:
    for row in range(len(views)):
        view = item(views, row)
        # Out of turn the mask allows action 0 alone.
        actions[row] = choose(item(layouts, 0), item(styles, 0), view) if view.shots_left else 0


@entry
def write_densities(layouts: Array[Layout], views: Array[ViewState], maps: Array[float]) -> None:
    layout = item(layouts, 0)
    for row in range(len(views)):
        chart = item(views, row).chart
        heat = new_heat(layout.board)
        weigh_cells(layout, chart, heat)
        for cell in range(layout.cells):
            if not only(layout, cell) & chart.fired:
                maps[row, cell] = heat[cell]
