"""Playing a recorded event again, to check that the rules give the same."""

import json

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition
from salvo_gym.engine.events import Event
from salvo_gym.engine.game import Game


def replay_event(game: Game, recorded: Event, number: int) -> None:
    """Make the move of the `number`-th event, or raise `ValueError` if it can't have happened."""
    try:
        played = game.play(_move(game, recorded))
    except ValueError as error:
        raise ValueError(f"Event {number}: {error}") from error
    # The engine has checked `to`, which may be spelled with a small "h" or "v".
    if any(recorded.get(key) != value for key, value in played.items() if key != "to"):
        raise ValueError(
            f"Event {number} is {json.dumps(recorded):.200}, "
            f"but the rules give {json.dumps(played)}."
        )


def _move(game: Game, event: Event) -> Move | int:
    if game.player is None:
        raise ValueError("The game was already over.")
    match event:
        case {"move": "fire", "cell": cell}:
            return Fire(cell)
        case {"move": "sonar", "cell": cell}:
            return Ping(cell)
        case {"move": "reposition", "ship": ship, "to": to}:
            return Reposition(ship, to)
        case {"move": "pass"}:
            # A record doesn't say which illegal move it was, and any one will do.
            return int(game.view(game.player).action_mask.argmin())
    raise ValueError(f"{json.dumps(event):.200} is not a shot, a ping, a reposition or a pass.")
