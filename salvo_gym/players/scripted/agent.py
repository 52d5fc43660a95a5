"""The compiled players as agents: SalvoAI, `random` and `hunt-target`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.kernels.geometry import only, pick
from salvo_gym.engine.kernels.keys import decision_key, fork
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.legality import unfired
from salvo_gym.engine.kernels.state import Layout, ViewState
from salvo_gym.engine.native.heat import new_heat
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import items
from salvo_gym.engine.view import View, Views, states_of
from salvo_gym.players.scripted.attack import density_attack, hunt_target
from salvo_gym.players.scripted.density import weigh_cells
from salvo_gym.players.scripted.dodge import STAY, dodge
from salvo_gym.players.scripted.style import HUNT_TARGET, LEVELS, RANDOM, Style

_DODGE, _ATTACK = range(2)


class ScriptedAgent:
    """A compiled player. Environments run it inside their own kernel."""

    def __init__(self, style: Style) -> None:
        self._style = style.to_struct()

    def act(self, view: View) -> int:
        return int(self.act_batch(view.as_batch())[0])

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions = np.empty(len(views), np.int64)
        _choose_all(layout_of(views.rules), self._style, states_of(views), actions)
        return actions


class SalvoAI(ScriptedAgent):
    """The placement-density player, at the level `"easy"`, `"medium"` or `"hard"`."""

    def __init__(self, level: str = "hard") -> None:
        if level not in LEVELS:
            raise unknown("level", level, LEVELS)
        super().__init__(LEVELS[level])
        self.level = level

    def heat_map(self, view: View) -> NDArray[np.float32]:
        return density_maps(view.as_batch())[0]  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"SalvoAI({self.level!r})"


def compiled_style(agent: object) -> NDArray[Any] | None:
    """The style with which a kernel can play for `agent`. A subclass may play differently."""
    if isinstance(agent, ScriptedAgent) and type(agent) in (ScriptedAgent, SalvoAI):
        return agent._style
    return None


def density_maps(views: Views) -> NDArray[np.float32]:
    """SalvoAI's weight for each unfired cell, scaled so that each view's highest is 1."""
    maps = np.zeros((len(views), views.rules.cells), np.float32)
    _write_densities(layout_of(views.rules), states_of(views), maps)
    maps /= np.maximum(maps.max(axis=1, keepdims=True), 1)
    return maps.reshape(len(views), views.rules.rows, views.rules.cols)


@jit
def choose(layout: Layout, style: Style, view: ViewState) -> int:
    """A compiled player's move, from its view and its stream alone."""
    key = decision_key(view)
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
def _choose_all(layouts: Any, styles: Any, states: Any, actions: Any) -> None:
    for index in range(len(states)):
        view = items(states, 0)[index]
        # Out of turn the mask allows action 0 alone.
        actions[index] = (
            choose(items(layouts, 0)[0], items(styles, 0)[0], view) if view.shots_left else 0
        )


@entry
def _write_densities(layouts: Any, states: Any, maps: Any) -> None:
    layout = items(layouts, 0)[0]
    for index in range(len(states)):
        chart = items(states, 0)[index].chart
        heat = new_heat(layout.board)
        weigh_cells(layout, chart, heat)
        for cell in range(layout.cells):
            if not only(layout, cell) & chart.fired:
                maps[index, cell] = heat[cell]
