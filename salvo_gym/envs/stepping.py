"""One native call that steps a batch: the agent's move, the reply, resets and observations."""

from typing import Annotated, Any

import numpy as np

from salvo_gym.engine.kernels.deal import deal
from salvo_gym.engine.kernels.keys import next_seed
from salvo_gym.engine.kernels.legality import write_mask
from salvo_gym.engine.kernels.moves import log_last_event, play
from salvo_gym.engine.kernels.observation import write_observation
from salvo_gym.engine.kernels.state import NOBODY, GameState, Layout
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import items, prefetch
from salvo_gym.envs.threads import claim
from salvo_gym.players.scripted.agent import choose
from salvo_gym.players.scripted.style import ELSEWHERE

AGENT, OPPONENT = 0, 1

# Commands that stand in place of an action.
START = -1  # Start the game of the seed that the state holds.
START_NEXT = -2  # Start the game whose seed follows the last one.
CATCH_UP = -3  # Python has changed the game: reply if need be, and observe.
SKIP = -4


class Outcome:
    reward: Annotated[float, np.float64]
    terminated: bool
    truncated: bool
    illegal: bool
    event_count: int


@entry
def advance(
    layouts: Any,
    styles: Any,
    states: Any,
    logs: Any,
    commands: Any,
    outcomes: Any,
    observations: Any,
    masks: Any,
    counters: Any,
) -> None:
    layout, style = items(layouts, 0)[0], items(styles, 0)[0]
    start = stop = int(np.int64(0))  # A literal 0 would be compiled apart.
    while True:
        start, stop = claim(counters, len(commands), start, stop)
        if start == stop:
            return
        for index in range(start, stop):
            command = commands[index]
            if command == SKIP:
                continue
            game, outcome = items(states, 0)[index], items(outcomes, 0)[index]
            # A large batch's observations push the games out of the cache between steps.
            prefetch(items(states, 0)[index + 1])
            prefetch(items(logs, index)[game.event_count])
            if command != CATCH_UP:
                outcome.illegal = False
            if command >= 0:
                outcome.illegal = not play(layout, game, command)
                log_last_event(game, logs, index)
            elif command != CATCH_UP:
                deal(layout, game, game.seed if command == START else next_seed(game.seed))
            while game.player == OPPONENT and style.algorithm != ELSEWHERE:
                play(layout, game, choose(layout, style, game.views[OPPONENT]))
                log_last_event(game, logs, index)
            judge(layout, game, outcome)
            write_observation(layout, game.views[AGENT], items(observations, index))
            write_mask(layout, game.views[AGENT], items(masks, index))


@jit
def judge(layout: Layout, game: GameState, outcome: Outcome) -> None:
    won, lost = game.winner == AGENT, game.winner == OPPONENT
    if layout.solo:
        outcome.reward = -1 if game.event_count else 0
    else:
        outcome.reward = int(won) - int(lost)
    outcome.truncated = layout.solo and lost
    outcome.terminated = game.winner != NOBODY and not outcome.truncated
    outcome.event_count = game.event_count
