"""Compiled players seated at `Games`, where they play without a return to Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.games import Games
from salvo_gym.engine.native.jit import bound
from salvo_gym.engine.native.structs import dtype_of, reader_of
from salvo_gym.engine.native.threads import BatchThreads
from salvo_gym.engine.raw import store_of
from salvo_gym.players.scripted import stepping
from salvo_gym.players.scripted.agent import style_of

# The fields of one `StepOutcome`.
Ending: TypeAlias = tuple[float, bool, bool, bool, int]

_DEFAULT_LAYOUT = stepping.DEFAULT_LAYOUT.tobytes()
_read_outcome: Callable[[memoryview], Ending] = reader_of(stepping.StepOutcome).unpack


class StepArrays(NamedTuple):
    """What goes into a step and what it fills, with a row for each game."""

    commands: NDArray[np.int64]  # Checked actions, or the commands of `stepping`.
    outcomes: NDArray[np.void]  # Each is a `StepOutcome`.
    observations: NDArray[np.uint8]  # (games, channels, rows, cols)
    masks: NDArray[np.int8]  # (games, actions)

    @classmethod
    def new(cls, games: Games, commands: NDArray[np.int64]) -> "StepArrays":
        return cls(
            commands,
            np.empty(len(games), dtype_of(stepping.StepOutcome)),
            np.empty((len(games), *observation_shape(games.rules)), np.uint8),
            np.empty((len(games), games.rules.action_count), np.int8),
        )


class CompiledSeats:
    """Plays for whichever of two agents are compiled, and stops at the others' moves."""

    def __init__(self, agents: Sequence[object]) -> None:
        self._styles = np.concatenate([style_of(agent) for agent in agents])

    def play(self, games: Games, indices: NDArray[np.int64]) -> None:
        store = store_of(games)
        with store.lock:
            stepping.play_out(store.layout, self._styles, store.states, store.logs, indices)

    def advance(self, games: Games, arrays: StepArrays, threads: BatchThreads | None) -> None:
        """Carry out player 0's commands, reply, and fill the rest of the arrays for it."""
        layout, styles, *batch = self._arguments(games, arrays)
        with store_of(games).lock:
            if threads:
                threads.run(partial(stepping.advance, layout, styles), batch)
            else:
                stepping.advance(layout, styles, *batch)

    def bind(self, games: Games, arrays: StepArrays) -> Callable[[int], Ending]:
        """`advance` for one game on fixed arrays, at a fraction of the cost of a call."""
        call = bound(stepping.advance, *self._arguments(games, arrays))
        commands = arrays.commands.data
        outcome = arrays.outcomes.data
        lock = store_of(games).lock

        def advance(command: int) -> Ending:
            with lock:
                commands[0] = command
                call()
                return _read_outcome(outcome)

        return advance

    def _arguments(self, games: Games, arrays: StepArrays) -> tuple[Any, ...]:
        if {len(array) for array in arrays} != {len(games)}:
            raise ValueError(f"Expected a row for each of {len(games)} games.")
        store = store_of(games)
        # `None` selects the faster kernel, which has the default rules as constants.
        layout = None if store.layout.tobytes() == _DEFAULT_LAYOUT else store.layout
        return layout, self._styles, store.states, store.logs, *arrays
