"""An environment's frames, in each of Gymnasium's render modes."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.view import View
from salvo_gym.envs.settings import RENDER_MODES
from salvo_gym.render.boards import player_scene
from salvo_gym.render.text import to_ansi

if TYPE_CHECKING:
    from salvo_gym.render.screen import Monitor


class Renderer:
    """Draws views as `"ansi"` text, as an `"rgb_array"`, or for a `"human"` at `fps` a second."""

    def __init__(self, mode: str, fps: int) -> None:
        if mode not in RENDER_MODES:
            raise unknown("render mode", mode, RENDER_MODES)
        self._mode = mode
        self._fps = fps
        self._monitor: Monitor | None = None

    def render(
        self, view: View, enemy_fleet: Fleet | None = None, *, solo: bool = False
    ) -> str | NDArray[np.uint8] | None:
        """One frame. It shows the enemy's ships afloat only if `enemy_fleet` is given."""
        scene = player_scene(view, enemy_fleet, solo=solo)
        if self._mode == "ansi":
            return to_ansi(scene)

        # Text needs no pygame, so it loads only now.
        from salvo_gym.render.picture import to_array
        from salvo_gym.render.screen import Monitor

        if self._mode == "rgb_array":
            return to_array(scene)
        if self._monitor is None:
            self._monitor = Monitor(scene, self._fps)
        self._monitor.show(scene)
        return None

    def close(self) -> None:
        if self._monitor is not None:
            self._monitor.close()
            self._monitor = None
