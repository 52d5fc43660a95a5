"""What `Views` calls: each kernel writes a row of results for each view."""

from salvo_gym.engine.kernels.keys import decision_key
from salvo_gym.engine.kernels.knowledge import ruled_out
from salvo_gym.engine.kernels.legality import is_placing, write_mask
from salvo_gym.engine.kernels.log import action_of
from salvo_gym.engine.kernels.observation import write_observation
from salvo_gym.engine.kernels.opening import seeded_placing
from salvo_gym.engine.kernels.state import ChartState, EventState, Key, Layout, ViewState
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items


@entry
def write_observations(layouts: Array[Layout], views: Array[ViewState], out: Array[int]) -> None:
    for row in range(len(views)):
        write_observation(item(layouts, 0), item(views, row), items(out, row))


@entry
def write_masks(layouts: Array[Layout], views: Array[ViewState], out: Array[int]) -> None:
    for row in range(len(views)):
        write_mask(item(layouts, 0), item(views, row), items(out, row))


@entry
def write_seeds(layouts: Array[Layout], views: Array[ViewState], out: Array[Key]) -> None:
    for row in range(len(views)):
        out[row] = decision_key(item(layouts, 0), item(views, row))


@entry
def write_seeded_placings(layouts: Array[Layout], views: Array[ViewState], out: Array[int]) -> None:
    layout = item(layouts, 0)
    for row in range(len(views)):
        view = item(views, row)
        is_due = view.shots_left and is_placing(layout, view)
        out[row] = seeded_placing(layout, view) if is_due else 0


@entry
def write_ruled_out(
    layouts: Array[Layout], charts: Array[ChartState], out: Array[Bitboard]
) -> None:
    for row in range(len(charts)):
        items(out, 0)[row] = ruled_out(item(layouts, 0), item(charts, row))


@entry
def write_actions(layouts: Array[Layout], events: Array[EventState], out: Array[int]) -> None:
    for row in range(len(events)):
        out[row] = action_of(item(layouts, 0), item(events, row))
