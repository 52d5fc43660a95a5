"""The way to the raw state behind `Games` and `Views`. It is for compiled players alone."""

from typing import Any

from numpy.typing import NDArray

from salvo_gym.engine.games import Games
from salvo_gym.engine.kernels.store import Store
from salvo_gym.engine.view import Views


def store_of(games: Games) -> Store:
    return games._store


def states_of(views: Views) -> NDArray[Any]:
    """A `ViewState` for each view."""
    return views._states


def logs_of(views: Views) -> NDArray[Any]:
    """A row of `EventState` for each view. Past its last event, the player is `NOBODY`."""
    return views._logs
