"""Stepping through a game in a window."""

from dataclasses import replace

import pygame

from salvo_gym.play.replay import SECONDS_A_MOVE, Replay
from salvo_gym.play.window import Window
from salvo_gym.render.scene import Button, Scene


class ReplayWindow(Window):
    """It plays by itself until a key steps or pauses it."""

    def __init__(self, replay: Replay, pause: float = SECONDS_A_MOVE) -> None:
        self._replay = replay
        self._is_playing = True
        super().__init__(pause)
        pygame.key.set_repeat(350, 60)  # A held key's delay and interval, in milliseconds.

    def scene(self) -> Scene:
        replay = self._replay
        buttons = (
            Button("First", "home", is_enabled=replay.step > 0),
            Button("Back", "left", is_enabled=replay.step > 0),
            Button("Pause" if self.is_running() else "Play", "space"),
            Button("Next", "right", is_enabled=not replay.is_at_end),
            Button("Last", "end", is_enabled=not replay.is_at_end),
            Button("Heat", "h", is_lit=replay.shows_heat),
        )
        return replace(replay.scene(), buttons=buttons)

    def press(self, key: str) -> None:
        replay = self._replay
        steps = {
            "home": 0,
            "left": replay.step - 1,
            "right": replay.step + 1,
            "end": replay.last_step,
        }
        if key in steps:
            self._is_playing = False
            replay.go_to(steps[key])
        elif key == "space":
            self._is_playing = not self.is_running()
            if replay.is_at_end:
                replay.go_to(0)
        elif key == "h":
            replay.shows_heat = not replay.shows_heat
        elif key in ("q", "escape"):
            self.is_open = False

    def is_running(self) -> bool:
        return self._is_playing and not self._replay.is_at_end

    def advance(self) -> None:
        self._replay.go_to(self._replay.step + 1)
