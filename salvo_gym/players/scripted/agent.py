"""The compiled players as agents: SalvoAI, `random` and `hunt-target`."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.raw import states_of
from salvo_gym.engine.view import View, Views
from salvo_gym.players.agent import ActsInBatches
from salvo_gym.players.scripted.choice import choose_all, write_densities
from salvo_gym.players.scripted.style import ELSEWHERE, LEVELS, Style


class ScriptedAgent(ActsInBatches):
    """A compiled player. Environments run it inside their own kernel."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._struct = style.to_struct()

    @property
    def style(self) -> Style:
        return self._style

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions = np.empty(len(views), np.int64)
        choose_all(layout_of(views.rules), self._struct, states_of(views), actions)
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


def is_compiled(agent: object) -> bool:
    """Whether a kernel can play for `agent`. A subclass may play differently."""
    return type(agent) in (ScriptedAgent, SalvoAI)


def style_of(agent: object) -> NDArray[np.void]:
    """How a kernel plays for `agent`: if that isn't compiled, by leaving the move to Python."""
    if isinstance(agent, ScriptedAgent) and is_compiled(agent):
        return agent.style.to_struct()
    return Style(algorithm=ELSEWHERE).to_struct()


def density_maps(views: Views) -> NDArray[np.float32]:
    """SalvoAI's weight for each unfired cell, scaled so that each view's highest is 1."""
    maps = np.zeros((len(views), views.rules.cells), np.float32)
    write_densities(layout_of(views.rules), states_of(views), maps)
    maps /= np.maximum(maps.max(axis=1, keepdims=True), 1)
    return maps.reshape(len(views), views.rules.rows, views.rules.cols)
