"""When and where to reposition: at the last moment, to where a rehearsed search comes last."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.fleets import encode_fleet
from salvo_gym.engine.hunts import hunts_after
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.players.runner import Runner
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

Ships = TypeVar("Ships", int, NDArray[np.int16])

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
    chart = view.own_waters
    if rules.extra_shot:  # Hits cost the enemy nothing, but it still has to find each ship.
        is_seen = (chart.fired | chart.scanned).ravel()[hulls].any(axis=1)
        shots_needed = 2 * np.count_nonzero(~is_seen)
    else:
        shots_needed = np.count_nonzero(~chart.fired.ravel()[np.unique(hulls)])
    if shots_needed > shots_in_a_turn(rules, view.enemy_waters.ships_left):
        return np.empty(0, np.intp)
    return rules.actions.attacks + np.flatnonzero(rules.actions.destinations(view.action_mask))


def shots_in_a_turn(rules: Rules, ships_afloat: Ships) -> Ships | int:
    return ships_afloat if rules.volley is True else rules.volley or 1


def rehearse(view: View, repositions: NDArray[np.intp], rng: np.random.Generator) -> Reals:
    """For each reposition, the mean turns that SalvoAI then needs to sink this player's fleet."""
    actions = np.tile(repositions, max(REHEARSALS // len(repositions), 1))
    streams = rng.integers(2**64, size=len(actions), dtype=np.uint64)
    hunts = hunts_after(view.as_batch().select(np.zeros_like(actions)), actions, streams)
    Runner(view.rules, (_SEARCHER, _SEARCHER)).play(hunts)
    return np.asarray(hunts.turns[:, 1 - view.player].reshape(-1, len(repositions)).mean(axis=0))
