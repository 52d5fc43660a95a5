"""A window that shows scenes."""

import pygame

from salvo_gym.render import sprites
from salvo_gym.render.layout import PictureLayout, natural_size
from salvo_gym.render.picture import paint
from salvo_gym.render.scene import Mark, Scene

_GRID_SIDE = 440
_SHARE_OF_DESKTOP = 0.92


class Screen:
    """One of the process's windows, since each environment may have one. `scene` sets its size."""

    def __init__(self, scene: Scene) -> None:
        pygame.display.init()
        width, height = natural_size(scene, _GRID_SIDE)
        desktop_width, desktop_height = pygame.display.get_desktop_sizes()[0]
        size = (
            min(width, int(desktop_width * _SHARE_OF_DESKTOP)),
            min(height, int(desktop_height * _SHARE_OF_DESKTOP)),
        )
        self.window = pygame.Window("Salvo", size, resizable=True)
        smallest_size = natural_size(scene, _GRID_SIDE // 2)
        self.window.minimum_size = tuple(map(min, size, smallest_size))
        self.window.set_icon(sprites.token(65, Mark.HIT))

    def show(self, scene: Scene) -> PictureLayout:
        layout = paint(self.window.get_surface(), scene)
        self.window.flip()
        return layout

    def close(self) -> None:
        self.window.destroy()


class Monitor:
    """A screen that is only watched. If its window is closed, the program runs on without it."""

    def __init__(self, scene: Scene, fps: int) -> None:
        self._screen: Screen | None = Screen(scene)
        self._clock = pygame.Clock()
        self._fps = fps

    def show(self, scene: Scene) -> None:
        if self._screen is None:
            return
        self._screen.show(scene)
        self._clock.tick(self._fps)
        for event in pygame.event.get(pygame.WINDOWCLOSE):
            if self._screen is not None and event.window is self._screen.window:
                self.close()
            elif event.window is not None:
                pygame.event.post(event)  # It is another monitor's.

    def close(self) -> None:
        if self._screen is not None:
            self._screen.close()
            self._screen = None
