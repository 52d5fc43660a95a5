"""The agent that draws its moves from solved mixed strategies."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.maximin.batches import action_odds
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import ActsInBatches
from salvo_gym.players.placing import placed_by_moves
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

MAX_ROUNDS = 10_000  # Set by hand, far above any useful number.
# It plays out of turn, and where sampling finds no explanation of a crowded chart.
_FALLBACK = ScriptedAgent(Style(dodge=NEVER))


class MaximinAgent(ActsInBatches):
    """Places, searches and dodges so that an opponent who knows its strategy gains little.

    It has no memory: a move depends on the charts and on the view's stream. Its first move under
    any rules solves their opening, which takes a second or two.

    Args:
        rounds: The solver's rounds for each game of hide-and-seek that a move solves. There are
            fewer on boards larger than 10x10, and on the largest it plays by a first guess.
    """

    def __init__(self, rounds: int = 32) -> None:
        self._rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        cumulative = self.action_probabilities(views).cumsum(axis=1)
        draws = (views.seeds >> np.uint64(32)) / 2**32  # Uniform in [0, 1).
        targets = draws[:, None] * cumulative[:, -1:]
        return np.asarray((cumulative > targets).argmax(axis=1), np.int64)

    def action_probabilities(self, views: Views) -> NDArray[np.float64]:
        """The chance of each action, of shape `(len(views), rules.action_count)`, in any position.

        The solver's noise depends on the view's stream. The mean over streams is the strategy that
        an opponent faces.
        """
        odds = action_odds(views, self._rounds)
        stuck = np.flatnonzero(~odds.any(axis=1))
        if len(stuck):
            odds[stuck, _FALLBACK.act_batch(views.select(stuck))] = 1.0
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def place_fleet(self, rules: Rules, seed: int) -> Fleet:
        return placed_by_moves(self, rules, [seed])[0]
