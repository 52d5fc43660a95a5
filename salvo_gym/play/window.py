"""The event loop that the game's window and the replay's share."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

import pygame

from salvo_gym.render.scene import Scene
from salvo_gym.render.screen import Screen

_POLL_MILLISECONDS = 25


class Window(ABC):
    """A window that redraws after each event. `pause` is the seconds before each `advance`."""

    def __init__(self, pause: float) -> None:
        self.is_open = True
        self._pause = pause
        self._due: float | None = None  # When to `advance` next, in monotonic seconds.
        self._screen = Screen(self.scene())
        self.redraw()

    @abstractmethod
    def scene(self) -> Scene:
        """What to show now."""

    @abstractmethod
    def press(self, key: str) -> None:
        """Answer a key, or the button that stands for it."""

    @abstractmethod
    def is_running(self) -> bool:
        """Whether something is to happen without the user."""

    @abstractmethod
    def advance(self) -> None:
        """Take the next step that needs no input, such as the opponent's move."""

    def run(self) -> None:
        """Go on until the window is closed, or until Ctrl-C."""
        try:
            while self.is_open:
                first = pygame.event.wait(_POLL_MILLISECONDS)
                self.update([first, *pygame.event.get()] if first else [])
        except KeyboardInterrupt:
            pass
        finally:
            self.close()

    def update(self, events: Iterable[pygame.Event]) -> None:
        has_changed = False
        for event in events:
            self.handle(event)
            has_changed = True
        if self._is_due():
            self.advance()
            has_changed = True
        if has_changed:
            self.redraw()

    def handle(self, event: pygame.Event) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.is_open = False
        elif event.type == pygame.KEYDOWN:
            key = "return" if event.key == pygame.K_KP_ENTER else pygame.key.name(event.key)
            self.press(key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for button, box in zip(self.shown.buttons, self.layout.buttons, strict=True):
                if box.collidepoint(event.pos):
                    self.press(button.key)

    def redraw(self) -> None:
        self.shown = self.scene()
        self.layout = self._screen.show(self.shown)

    def close(self) -> None:
        self._screen.close()

    def _is_due(self) -> bool:
        if not self.is_running():
            self._due = None
            return False
        now = time.monotonic()
        if self._due is None:
            self._due = now + self._pause
        if now < self._due:
            return False
        self._due = None
        return True
