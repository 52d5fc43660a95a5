"""The memory behind a batch of games."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.log import log_capacity
from salvo_gym.engine.kernels.state import EventState, GameState
from salvo_gym.engine.native.structs import dtype_of
from salvo_gym.engine.options import Options


class Store:
    """The arrays that kernels read and write.

    Attributes:
        layout: One `Layout`.
        states: A `GameState` for each game.
        logs: `EventState`s, of shape `(games, most events)`. Only a row's start is filled in.
        event_counts: How many events each game has. It shares its memory with `states`.
        lock: Kernels release the GIL and check nothing, so hold this while one runs.
    """

    def __init__(self, rules: Options, count: int, solo: bool, hide_and_seek: bool = False) -> None:
        self.rules = rules
        self.solo = solo
        self.hide_and_seek = hide_and_seek
        self.layout = layout_of(rules, solo, hide_and_seek)
        self.states = new_structs(GameState, rules, count)
        # Most of a log is never written, and the system gives a page memory only once it is.
        self.logs: NDArray[Any] = np.empty((count, log_capacity(rules.cells)), dtype_of(EventState))
        self.event_counts = self.states["event_count"]
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            contents = self.states.copy(), self.logs[self._is_logged()]
        return Store, (self.rules, len(self.states), self.solo, self.hide_and_seek), contents

    def __setstate__(self, contents: tuple[NDArray[Any], NDArray[Any]]) -> None:
        states, events = contents
        self.states[:] = states
        self.logs[self._is_logged()] = events

    def _is_logged(self) -> NDArray[np.bool_]:
        """Which items of `logs` hold an event."""
        return np.asarray(np.arange(self.logs.shape[1]) < self.event_counts[:, None])
