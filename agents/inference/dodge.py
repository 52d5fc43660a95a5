"""When to reposition: once the enemy could win in its next turn.

Waiting costs no turn, and a later move makes more of the enemy's evidence stale. After an earlier
one, a single search would find that ship and the unseen ones together.
"""

from salvo_gym.engine.kernels.geometry import hull
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.legality import may_reposition, volley_size
from salvo_gym.engine.kernels.state import Layout, ViewState
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.bitboards import count
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item
from salvo_gym.engine.raw import states_of
from salvo_gym.engine.view import View


@jit
def must_dodge(layout: Layout, view: ViewState) -> bool:
    chart = view.incoming
    if layout.extra_shot:
        # A hit doesn't use up the enemy's shot. Finding an unseen ship is taken to need two.
        searched = chart.fired | chart.scanned
        shots_needed = 0
        for ship in range(view.placed):
            if not hull(layout, ship, view.placements[ship]) & searched:
                shots_needed += 2
    else:
        shots_needed = count(view.occupied & ~chart.fired)
    enemy_shots = volley_size(layout, view.chart.ships_left)
    return may_reposition(layout, view) and bool(shots_needed <= enemy_shots)


def is_time_to_dodge(view: View) -> bool:
    """`must_dodge`, from Python."""
    return _must_dodge(layout_of(view.rules), states_of(view.as_batch()))


@entry
def _must_dodge(layouts: Array[Layout], states: Array[ViewState]) -> bool:
    return must_dodge(item(layouts, 0), item(states, 0))
