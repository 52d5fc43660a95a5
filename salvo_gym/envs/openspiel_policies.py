"""A Salvo agent as a policy that OpenSpiel's solvers can measure."""

from typing import Any

import numpy as np
import pyspiel

from salvo_gym.engine.view import View
from salvo_gym.players.agent import Agent, call_hook, checked_probabilities

_MOST_HISTORIES = 2_000_000


def tabular_policy(game: pyspiel.Game, agent: Agent) -> Any:
    """What an agent with `action_probabilities` does everywhere, as a `pyspiel.TabularPolicy`."""
    if not hasattr(agent, "action_probabilities"):
        raise ValueError(f"{agent!r:.80} is not an agent with action_probabilities(views).")
    call_hook(agent, "check_rules", game.rules)
    if _seems_too_large(game):
        raise ValueError(
            f"This game has over {_MOST_HISTORIES:,} histories, which is too many for a table. "
            "Without sonar or a reposition, a duel fits on 2x2, and hide-and-seek on 2x3."
        )
    table = {}
    states = [game.new_initial_state()]
    while states:
        state = states.pop()
        states += map(state.child, state.legal_actions())
        if not state.is_player_node():
            continue
        key = state.information_state_string()
        if key not in table:
            table[key] = _chances(agent, state.view(state.current_player()))
    return pyspiel.TabularPolicy(table)


def _seems_too_large(game: pyspiel.Game) -> bool:
    """By Knuth's estimate: the product of the numbers of choices along a random path."""
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(20):
        state = game.new_initial_state()
        histories = 1
        while actions := state.legal_actions():
            histories *= len(actions)
            state.apply_action(rng.choice(actions))
        estimates.append(histories)
    return sum(estimates) > _MOST_HISTORIES * len(estimates)


def _chances(agent: Agent, view: View) -> list[tuple[int, float]]:
    [chances] = checked_probabilities(agent, view.as_batch())
    legal = np.flatnonzero(view.action_mask)
    return list(zip(legal.tolist(), chances[legal].tolist(), strict=True))
