"""Kernels in which compiled players make their moves without a return to Python."""

from typing import Annotated

import numpy as np

from salvo_gym.engine.kernels.keys import next_seed
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.legality import write_mask
from salvo_gym.engine.kernels.moves import play
from salvo_gym.engine.kernels.observation import write_observation
from salvo_gym.engine.kernels.opening import deal
from salvo_gym.engine.kernels.state import NOBODY, EventState, GameState, Layout, Log
from salvo_gym.engine.kernels.turns import reward
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import given_or, item, items, prefetch
from salvo_gym.engine.options import Options
from salvo_gym.players.scripted.choice import choose
from salvo_gym.players.scripted.style import ELSEWHERE, Style

AGENT, OPPONENT = 0, 1

# Commands that stand in place of the agent's action.
NEXT_GAME = -1  # Start the game whose seed follows the last one.
WAIT = -2  # Only let the opponent move, if it is to.
SKIP = -3  # Leave the game, and its row of the results, alone.

DEFAULT_LAYOUT = layout_of(Options())  # Of a duel under the `salvo` preset.

_BLOCK = 16  # The games that go through each stage of a step together.


class StepOutcome:
    """How a step ended for the agent."""

    reward: Annotated[float, np.float64]
    terminated: bool
    truncated: bool
    illegal: bool
    event_count: int


@entry
def play_out(
    layouts: Array[Layout],
    styles: Array[Style],
    states: Array[GameState],
    logs: Array[EventState],
    indices: Array[int],
) -> None:
    for row in range(len(indices)):
        index = indices[row]
        _let_play(item(layouts, 0), styles, item(states, index), items(logs, index))


@entry
def advance(
    layouts: Array[Layout] | None,
    styles: Array[Style],
    states: Array[GameState],
    logs: Array[EventState],
    commands: Array[int],
    outcomes: Array[StepOutcome],
    observations: Array[int],
    masks: Array[int],
) -> None:
    """An environment's whole step: obey each command, let the opponent reply, and report.

    `None` stands for `DEFAULT_LAYOUT`. That version is compiled apart, with the rules as constants.
    """
    # `item` would hide from the optimiser that the address is a constant's.
    layout = items(given_or(layouts, DEFAULT_LAYOUT), 0)[0]
    for start in range(0, len(commands), _BLOCK):
        block = range(start, min(start + _BLOCK, len(commands)))
        # Each log is on a memory page of its own. Fetching them all now makes the waits overlap.
        for index in block:
            log_end = item(states, index).event_count
            prefetch(items(logs, index)[log_end], 1)
        for index in block:
            if commands[index] != SKIP:
                prefetch(item(states, index + _BLOCK), 1)
                _obey(layout, item(states, index), items(logs, index), commands[index])
        for index in block:
            if commands[index] != SKIP:
                _let_play(layout, styles, item(states, index), items(logs, index))
        for index in block:
            if commands[index] != SKIP:
                game = item(states, index)
                _report(layout, game, item(outcomes, index))
                write_observation(layout, game.views[AGENT], items(observations, index))
                write_mask(layout, game.views[AGENT], items(masks, index))


@jit
def _obey(layout: Layout, game: GameState, log: Log, command: int) -> None:
    if command == NEXT_GAME:
        deal(layout, game, next_seed(game.seed))
    elif command != WAIT and game.player == AGENT:
        play(layout, game, log, command)


@jit
def _let_play(layout: Layout, styles: Array[Style], game: GameState, log: Log) -> None:
    """Make moves until the game is over, or a player who isn't compiled is to move."""
    while game.player != NOBODY and item(styles, game.player).algorithm != ELSEWHERE:
        action = choose(layout, item(styles, game.player), game.views[game.player])
        play(layout, game, log, action)


@jit
def _report(layout: Layout, game: GameState, outcome: StepOutcome) -> None:
    outcome.reward = reward(layout, game, AGENT)
    outcome.truncated = layout.solo and game.winner == OPPONENT  # The agent passed too often.
    outcome.terminated = game.winner != NOBODY and not outcome.truncated
    outcome.illegal = game.views[AGENT].erred
    outcome.event_count = game.event_count
