"""When and where to reposition: at the last moment, to where a rehearsed search comes last."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.batch import Batch
from salvo_gym.engine.fleets import encode_fleet
from salvo_gym.engine.kernels.state import NOBODY
from salvo_gym.engine.view import View, states_of
from salvo_gym.players.scripted.agent import ScriptedAgent
from salvo_gym.players.scripted.style import NEVER, Style

# The number of rehearsed games, shared among the destinations; each gets at least one.
REHEARSALS = 600
# Its slack stands for the many sensible ways to search, so the hideout suits more than one enemy.
_SEARCHER = ScriptedAgent(Style(dodge=NEVER, slack=5))
_ATTACKER, _DEFENDER = 0, 1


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
    first = _first_reposition(view)
    return first + np.flatnonzero(view.action_mask[first:])


def destinations_of(
    view: View, repositions: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The ships and the placements that some actions stand for."""
    plane, cell = np.divmod(repositions - _first_reposition(view), view.rules.cells)
    return plane // 2, 2 * cell + plane % 2


def rehearse(view: View, repositions: NDArray[np.intp], rng: np.random.Generator) -> Reals:
    """For each reposition, the mean turns that SalvoAI then needs to sink this player's fleet."""
    actions = np.tile(repositions, max(REHEARSALS // len(repositions), 1))
    batch = _seen_from_the_other_side(view, len(actions), rng)
    games = np.arange(len(actions))
    batch.play(games, actions)
    while len(games):
        batch.players[games] = _ATTACKER  # The defender holds its fire.
        batch.states["views"]["shots_left"][games, _ATTACKER] = 1
        batch.play(games, _SEARCHER.act_batch(batch.views(games, _ATTACKER)))
        games = games[batch.winners[games] == NOBODY]
    return np.asarray(batch.turns[:, _ATTACKER].reshape(-1, len(repositions)).mean(axis=0))


def _seen_from_the_other_side(view: View, size: int, rng: np.random.Generator) -> Batch:
    """Copies of the game, with the defender to move, and an attacker who knows what it does now."""
    batch = Batch(view.rules, 1, logged=False)
    attacker, defender = batch.states["views"][0]
    state = states_of(view.as_batch())[0]
    batch.states["views"][0, _DEFENDER] = state
    attacker["chart"], attacker["pings_left"] = defender["incoming"], defender["enemy_pings_left"]
    batch.players[0] = _DEFENDER
    batch = batch.copy(np.zeros(size, np.intp))
    batch.states["views"]["stream"][:, _ATTACKER] = rng.integers(2**64, size=size, dtype=np.uint64)
    return batch


def _first_reposition(view: View) -> int:
    return (1 + bool(view.rules.sonar)) * view.rules.cells
