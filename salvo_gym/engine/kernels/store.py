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
    """Kernels release the GIL and check nothing, so `lock` must be held while one runs on this."""

    def __init__(self, rules: Options, count: int, solo: bool, hide_and_seek: bool = False) -> None:
        self.rules, self.solo, self.hide_and_seek = rules, solo, hide_and_seek
        self.layout = layout_of(rules, solo, hide_and_seek)
        self.states = new_structs(GameState, rules, count)
        # Most of a log is never reached, and memory that isn't touched costs nothing.
        self.logs: NDArray[Any] = np.empty((count, log_capacity(rules.cells)), dtype_of(EventState))
        self.event_counts = self.states["event_count"]
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            is_used = np.arange(self.logs.shape[1]) < self.event_counts[:, None]
            contents = self.states.copy(), self.logs[is_used]
        return Store, (self.rules, len(self.states), self.solo, self.hide_and_seek), contents

    def __setstate__(self, contents: tuple[NDArray[Any], NDArray[Any]]) -> None:
        self.states[:], events = contents
        self.logs[np.arange(self.logs.shape[1]) < self.event_counts[:, None]] = events
