"""When and where to reposition: at the last moment, to where a rehearsed search comes last."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.fleets import encode_fleet
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.engine.view import View
from salvo_gym.players.runner import Runner
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

# The number of rehearsed games, shared among the destinations; each gets at least one.
REHEARSALS = 600
# Its slack stands for the many sensible ways to search, so the hideout suits more than one enemy.
_SEARCHER = ScriptedAgent(Style(dodge=NEVER, slack=5))


def escapes(view: View) -> NDArray[np.intp]:
    """The legal repositions if the enemy could win in its next turn, and otherwise none.

    Waiting wastes nothing, and a later move makes more of the enemy's search stale.
    """
    rules = view.rules
    if not view.reposition_left:
        return np.empty(0, np.intp)
    hulls = footprints_of(rules).cells[np.arange(len(rules.fleet)), encode_fleet(rules, view.fleet)]
    intact = np.count_nonzero(~view.own_waters.fired.ravel()[np.unique(hulls)])
    if intact > (view.enemy_waters.ships_left if rules.volley else 1):
        return np.empty(0, np.intp)
    return rules.actions.attacks + np.flatnonzero(rules.actions.destinations(view.action_mask))


def destinations_of(
    view: View, repositions: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The ships and the placements that some actions stand for."""
    return view.rules.actions.placement_of(repositions)


def rehearse(view: View, repositions: NDArray[np.intp], rng: np.random.Generator) -> Reals:
    """For each reposition, the mean turns that SalvoAI then needs to sink this player's fleet."""
    actions = np.tile(repositions, max(REHEARSALS // len(repositions), 1))
    streams = rng.integers(2**64, size=len(actions), dtype=np.uint64)
    hunts = hunts_after(view.as_batch().select(np.zeros_like(actions)), actions, streams)
    Runner(view.rules, (_SEARCHER, _SEARCHER)).play(hunts)
    return np.asarray(hunts.turns[:, 1 - view.player].reshape(-1, len(repositions)).mean(axis=0))
