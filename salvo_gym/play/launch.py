"""Starts a game or a replay in a window, or else in the terminal, which needs no pygame."""

import os
import sys
from pathlib import Path

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.play.game_terminal import GameTerminal
from salvo_gym.play.replay import Replay
from salvo_gym.play.replay_terminal import ReplayTerminal
from salvo_gym.play.session import Session

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_UNSEEN_DRIVERS = ("dummy", "offscreen", "evdev")


def play_session(session: Session, *, text: bool) -> None:
    with session:
        if text or not has_display():
            GameTerminal(session).run()
        else:
            from salvo_gym.play.game_window import GameWindow

            GameWindow(session).run()


def stage_duel(names: tuple[str, str], rules: Rules, seed: int, allow_pickle: bool) -> Replay:
    """Play the game with which an evaluation of that seed would begin."""
    entrants = tuple(Entrant(name, allow_pickle) for name in names)
    pairing = Pairing(entrants, rules, games=1, seed=check_seed(seed))
    (record,) = (record for games in play_games(pairing, range(1)) for record in games.records())
    # An agent that learns is loaded anew, so its heat maps know nothing of how this game ended.
    return Replay(record, pairing.load_agents())


def show_replay(replay: Replay, *, text: bool, gif: Path | None) -> None:
    if gif is not None:
        from salvo_gym.play.gif import write_gif

        write_gif(replay, gif)
        print(f"{replay.result()}. Wrote {gif} ({gif.stat().st_size / 1000:.0f} kB).")
        replay.go_to(0)
    if text or (gif is None and not has_display()):
        ReplayTerminal(replay).run()
    elif gif is None:
        from salvo_gym.play.replay_window import ReplayWindow

        ReplayWindow(replay).run()


def has_display() -> bool:
    """Whether a window would be seen. Without a display, SDL quietly opens an invisible one."""
    names_a_display = any(os.environ.get(name) for name in _DISPLAY_VARIABLES)
    if sys.platform == "linux" and not names_a_display:
        return False
    import pygame

    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in _UNSEEN_DRIVERS
