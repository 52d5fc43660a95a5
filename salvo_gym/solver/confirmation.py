"""Real games that confirm what an agent's `action_probabilities` say of it.

An agent's `act` may do something other than its chances say, and those may depend on its seeds or
on the order of its moves. Each `confirm_*` raises `NotExactError` if the games contradict it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.games import SEEKER, Games
from salvo_gym.engine.recall import most_turns
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent, checked_probabilities
from salvo_gym.players.runner import Runner
from salvo_gym.solver.limits import Limits, NotExactError

_FALSE_ALARM = 1e-6  # The most often that one test refuses an agent that does as it says.
_ROUNDING = 1e-4  # Chances that differ by less count as the same.
_IMPOSSIBLE = 1e-12
_REPEATED_ROWS = 64


class SeekerGames(NamedTuple):
    """What some real games showed of a seeker."""

    turns: NDArray[np.int16]  # In each game.
    has_memory: bool  # Whether its chances depended on the order of its moves.


def confirm_search(agent: Agent, starts: Games, limits: Limits) -> SeekerGames:
    """Let the agent play copies of these games, and then go through their moves again."""
    with Runner(starts.rules, (agent, None), on_moves=lambda *_: limits.check_time()) as runner:
        played = starts.copy()
        runner.play(played)
        if played.illegal_actions.any():
            raise NotExactError("The agent makes illegal moves.")
        return _replay(agent, starts, played, limits)


def _replay(agent: Agent, starts: Games, played: Games, limits: Limits) -> SeekerGames:
    """Ask for the agent's chances before each move of the games that it played."""
    moves = played.history().actions  # Shape (games, most turns).
    turns = played.turns[:, SEEKER]

    replayed = starts.copy()
    reseeded = starts.copy(seed=1)
    chances_by_turn = []
    moves_by_turn = []
    has_memory = False
    for turn in range(moves.shape[1]):
        limits.check_time()
        live = np.flatnonzero(turns > turn)
        views = replayed.views(SEEKER, live)
        chances = checked_probabilities(agent, views)
        if differ(chances, checked_probabilities(agent, reseeded.views(SEEKER, live))):
            raise NotExactError("The agent's chances depend on its seeds.")
        if not has_memory:
            shuffled = _in_another_order(starts.copy(live), moves[live, :turn])
            has_memory = _tells_apart(agent, views, chances, shuffled)
        chances_by_turn.append(chances)
        moves_by_turn.append(moves[live, turn])
        replayed.step(moves[:, turn])
        reseeded.step(moves[:, turn])

    one_hot = np.eye(starts.rules.action_count, dtype=np.int64)
    counts = one_hot[np.concatenate(moves_by_turn)]  # Shape (moves, actions).
    if not _could_be_drawn(counts, np.concatenate(chances_by_turn)):
        raise NotExactError("The agent's moves in real games don't follow its chances.")
    return SeekerGames(turns, has_memory)


def confirm_turns(search: SeekerGames, starts: Games, expected: ArrayLike) -> None:
    """The games' turns must be what the exact figures predict for their fleets."""
    excess = search.turns - np.asarray(expected)
    rules = starts.rules
    largest_excess = most_turns(rules, solo=True) - sum(rules.fleet)
    if not _within_chance(excess.sum(), (excess**2).sum(), largest_excess + _ROUNDING):
        raise NotExactError("The agent's turns in real games aren't those of its chances.")


def confirm_fleets(counts: NDArray[np.int64], mix: NDArray[np.float64]) -> None:
    """The fleets that an agent placed, counted by fleet, must be a fair sample of `mix`."""
    if not _could_be_drawn(counts[None], mix[None]):
        raise NotExactError("The agent's fleets in real games don't follow its chances.")


def confirm_repeatable(agent: Agent, views: Views, chances: NDArray[np.float64]) -> None:
    """Some of the views must get the same chances again, in a smaller batch."""
    rows = np.arange(0, len(views), 2)[:_REPEATED_ROWS]
    if differ(chances[rows], checked_probabilities(agent, views.select(rows))):
        raise NotExactError(
            "The agent gives other chances when it is asked again, as a network does with dropout "
            "or batch normalisation until it is put in eval mode."
        )


def differ(chances: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    return bool(np.abs(chances - others).max() > _ROUNDING)


def _in_another_order(games: Games, moves: NDArray[np.int64]) -> Views:
    for actions in np.random.default_rng(0).permuted(moves, axis=1).T:
        games.step(actions)
    return games.views(SEEKER)


def _tells_apart(agent: Agent, views: Views, chances: NDArray[np.float64], others: Views) -> bool:
    """Whether it has other chances in any of `others` that has the same observation as its view."""
    alike = np.flatnonzero((views.observations == others.observations).all(axis=(1, 2, 3)))
    if not len(alike):
        return False
    return differ(chances[alike], checked_probabilities(agent, others.select(alike)))


def _could_be_drawn(counts: NDArray[np.int64], chances: NDArray[np.float64]) -> bool:
    """Whether each row of `counts` could be draws from that row of `chances`.

    Each outcome must come up about as often as it should. So must the likely outcomes together,
    which shows a temperature or a greedy choice even where no one outcome stands out.
    """
    if counts[chances < _IMPOSSIBLE].any():
        return False
    draws = counts.sum(axis=1, keepdims=True)
    excess = counts - draws * chances
    variances = draws * chances * (1 - chances)
    if not _within_chance(excess.sum(axis=0), variances.sum(axis=0), largest=1):
        return False
    # Each outcome scores its own chance, less the mean of that score.
    scores = chances - (chances**2).sum(axis=1, keepdims=True)
    score_variance = (draws * chances * scores**2).sum()
    largest_score = np.abs(scores[chances > 0]).max()
    return _within_chance((counts * scores).sum(), score_variance, largest_score + _ROUNDING)


def _within_chance(total: Any, variance: Any, largest: float) -> bool:
    """Bernstein's bound on a sum of terms with mean 0, none of them beyond `largest`.

    Unlike a bound in standard errors, it allows for one rare move among many near-certain ones.
    """
    log_odds = math.log(2 * np.size(total) / _FALSE_ALARM)
    rare_terms = log_odds * largest / 3
    bound = rare_terms + np.sqrt(rare_terms**2 + 2 * log_odds * variance)
    return bool(np.all(np.abs(total) <= bound))
