"""The agent that plays by the posterior."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.dodge import is_time_to_dodge
from salvo_gym.agents.inference.scenario import URGENCY
from salvo_gym.agents.posterior.attack import attack
from salvo_gym.agents.posterior.belief import Belief, Effort, Prior, infer
from salvo_gym.agents.posterior.footprints import Reals
from salvo_gym.agents.posterior.tools import as_heat_map
from salvo_gym.engine.actions import Move
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.engine.view import View
from salvo_gym.players.runner import Runner
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

MAX_PARTICLES = 100_000
# A move takes at most about a second, even if the samples keep dying out.
PATIENCE = 40_000_000
PLAIN_PRIOR = Prior(urgency=URGENCY)
# It picks at random among the hideouts that last within about this many turns of the best.
HIDEOUT_SPREAD = 0.5
# The hunts that are simulated for a dodge, shared among the destinations. Each gets at least one.
SIMULATED_HUNTS = 600
# Its slack stands for the many sensible ways to search, so the hideout suits more than one enemy.
_HUNTER = ScriptedAgent(Style(dodge=NEVER, slack=5))
# It plays if sampling finds no fleet that fits.
_FALLBACK = ScriptedAgent(Style(dodge=NEVER))


class PosteriorAgent:
    """Plays by the joint posterior over whole fleets, and looks ahead in the endgame.

    Its budget is counted in particles, or whole fleets, so its games reproduce. Both numbers shrink
    in proportion where there are more ships or cells than in the standard game.

    Args:
        samples: The particles that it draws for a move while there are too many to list.
        listed: About the most particles that it lists in full, which is when it looks ahead.
    """

    def __init__(self, samples: int = 100, listed: int = 3000) -> None:
        self._effort = Effort(
            whole_number("samples", samples, 1, MAX_PARTICLES),
            whole_number("listed", listed, 0, MAX_PARTICLES),
            patience=PATIENCE,
        )

    def act(self, view: View) -> Move | int:
        if not view.shots_left:  # Out of turn the mask allows action 0 alone.
            return 0
        if view.placing:
            return view.seeded_placing
        rng = np.random.default_rng(view.seed)
        repositions = _dodges(view)
        if len(repositions):
            turns = self._turns_gained(view, repositions, rng)
            noisy_turns = rng.gumbel(turns, HIDEOUT_SPREAD)  # Their argmax draws from a softmax.
            return int(repositions[noisy_turns.argmax()])
        if view.enemy_waters.contacts.any():  # A shot at a contact is sure to hit.
            return _FALLBACK.act(view)
        belief = self._believe(view)
        return _FALLBACK.act(view) if belief is None else attack(view, belief, rng)

    def heat_map(self, view: View) -> Reals:
        """The chance that it gives to a ship in each unfired cell."""
        belief = self._believe(view)
        if belief is None:
            return np.zeros((view.rules.rows, view.rules.cols))
        return as_heat_map(view, belief)

    def _believe(self, view: View) -> Belief | None:
        return self._infer(view, PLAIN_PRIOR)

    def _infer(self, view: View, prior: Prior) -> Belief | None:
        return infer(view, prior, self._effort.scaled_to(view.rules), view.seed)

    def _turns_gained(
        self, view: View, repositions: NDArray[np.intp], rng: np.random.Generator
    ) -> Reals:
        """For each reposition, the mean turns that SalvoAI then needs to sink the fleet."""
        repeats = max(SIMULATED_HUNTS // len(repositions), 1)
        actions = np.tile(repositions, repeats)
        streams = rng.integers(2**64, size=len(actions), dtype=np.uint64)
        copies = view.as_batch().select(np.zeros_like(actions))
        hunts = hunts_after(copies, actions, streams)
        Runner(view.rules, (_HUNTER, _HUNTER)).play(hunts)
        enemy_turns = hunts.turns[:, 1 - view.player]
        return np.asarray(enemy_turns.reshape(repeats, len(repositions)).mean(axis=0))


def _dodges(view: View) -> NDArray[np.intp]:
    """The legal repositions if it is time to dodge, and otherwise none."""
    if not is_time_to_dodge(view):
        return np.empty(0, np.intp)
    actions = view.rules.actions
    return actions.attacks + np.flatnonzero(actions.destinations(view.action_mask))
