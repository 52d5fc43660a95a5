"""Stepping through a game by typed commands."""

import re
import time
from contextlib import suppress
from dataclasses import replace

from salvo_gym.play.replay import SECONDS_A_MOVE, Replay
from salvo_gym.play.terminal import Terminal

_COMMANDS = "Enter steps. Or type back, a move's number, first, last, play, heat or quit."


class ReplayTerminal:
    def __init__(self, replay: Replay, pause: float = SECONDS_A_MOVE) -> None:
        self._replay = replay
        self._pause = pause
        self._terminal = Terminal()

    def run(self) -> None:
        """Go on until `quit`, Ctrl-C or the end of input."""
        self._show()
        self._terminal.converse(self._take)

    def _take(self, line: str) -> bool:
        word = line.strip().lower()
        if word in ("q", "quit", "exit"):
            return False
        is_understood = self._obey(word)
        self._show(is_understood)
        return True

    def _obey(self, word: str) -> bool:
        """Carry out a command, and tell whether it was one."""
        replay = self._replay
        match word:
            case "" | "n" | "next":
                replay.go_to(replay.step + 1)
            case "b" | "back":
                replay.go_to(replay.step - 1)
            case "first":
                replay.go_to(0)
            case "last":
                replay.go_to(replay.last_step)
            case "play":
                self._play()
            case "heat":
                replay.shows_heat = not replay.shows_heat
            case "flip":
                self._terminal.flip()
            case _ if re.fullmatch(r"[0-9]{1,9}", word):
                replay.go_to(int(word))
            case _:
                return False
        return True

    def _play(self) -> None:
        with suppress(KeyboardInterrupt):
            while not self._replay.is_at_end:
                self._replay.go_to(self._replay.step + 1)
                self._terminal.show(replace(self._replay.scene(), notice="Ctrl-C pauses."))
                time.sleep(self._pause)

    def _show(self, is_understood: bool = True) -> None:
        scene = self._replay.scene()
        notice = f"{scene.notice}\n{_COMMANDS}".strip()
        self._terminal.show(replace(scene, notice=notice, is_warning=not is_understood))
