"""Hands an environment's frames to the render package, which loads only when it is used."""

import pkgutil
from typing import Any

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.game import Game

RENDER_FPS = 4

_RENDERER = "salvo_gym.render.renderer:Renderer"


class Rendered:
    """An environment whose `render_mode` can be set."""

    metadata: dict[str, Any]
    _display: "Display"

    @property
    def render_mode(self) -> str | None:
        return self._display.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        if mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render_mode", mode, self.metadata["render_modes"])
        self._display.close()
        self._display.mode = mode


class Display:
    """An environment's renderer. With `reveal`, it shows the enemy's ships too."""

    def __init__(self, mode: str | None, reveal: bool) -> None:
        self.mode = mode
        self._reveal = reveal
        self._renderer: Any = None

    def render(self, game: Game, player: int = 0) -> Any:
        if self.mode is None:
            return None
        if self._renderer is None:
            self._renderer = pkgutil.resolve_name(_RENDERER)(self.mode, RENDER_FPS)
        enemy_fleet = game.fleets[1 - player] if self._reveal else None
        return self._renderer.render(game.view(player), enemy_fleet, solo=game.solo)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A window can't be copied, so a copy opens its own.
        return Display, (self.mode, self._reveal)
