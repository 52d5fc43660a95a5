"""Where to reposition: to where SalvoAI's simulated searches come last."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.dodge import is_time_to_dodge
from salvo_gym.agents.posterior.footprints import Reals
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.engine.view import View
from salvo_gym.players.runner import Runner
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

# The number of simulated searches, shared among the destinations; each gets at least one.
SIMULATIONS = 600
# Its slack stands for the many sensible ways to search, so the hideout suits more than one enemy.
_SEEKER = ScriptedAgent(Style(dodge=NEVER, slack=5))


def escapes(view: View) -> NDArray[np.intp]:
    """The legal repositions if it is time to dodge, and otherwise none."""
    if not is_time_to_dodge(view):
        return np.empty(0, np.intp)
    actions = view.rules.actions
    return actions.attacks + np.flatnonzero(actions.destinations(view.action_mask))


def simulate_searches(view: View, repositions: NDArray[np.intp], rng: np.random.Generator) -> Reals:
    """For each reposition, the mean turns that SalvoAI then needs to sink this player's fleet."""
    actions = np.tile(repositions, max(SIMULATIONS // len(repositions), 1))
    streams = rng.integers(2**64, size=len(actions), dtype=np.uint64)
    hunts = hunts_after(view.as_batch().select(np.zeros_like(actions)), actions, streams)
    Runner(view.rules, (_SEEKER, _SEEKER)).play(hunts)
    return np.asarray(hunts.turns[:, 1 - view.player].reshape(-1, len(repositions)).mean(axis=0))
