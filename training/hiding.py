"""Labels for the hiding loss: how long each destination would stay hidden from an opponent.

The opponent attacks until a ship is about to sink. That ship then "moves" to nowhere, and the
search goes on in vain, which labels every destination at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import footprints_of
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent, choose_actions
from salvo_gym.players.drills import search_in_vain
from salvo_gym.players.registry import make_agent

_DEFENDER, _ATTACKER = 0, 1


class HidingLabels(NamedTuple):
    observations: NDArray[np.uint8]
    ships: NDArray[np.int64]
    allowed: NDArray[np.bool_]  # The ship's "H" and then its "V" destinations.
    turns: NDArray[np.float32]  # For each: the turns for which it outlasts the other ships unseen.


def hiding_labels(rules: Rules, opponent: Agent, seeds: NDArray[np.uint64]) -> HidingLabels:
    """One position from each game in which a ship can still be saved."""
    games, defender = Games(rules, len(seeds), seeds), make_agent("random", rules)
    # Most games wait for the last ship: its dodge restarts the whole search, and gains the most.
    ships_left = np.random.default_rng(seeds[0]).integers(1, len(rules.fleet) + 1, len(games))
    ships_left[len(games) // 4 :] = 1
    ships = np.full(len(games), -1)
    while ((games.players >= 0) & (ships < 0)).any():
        if len(due := np.flatnonzero((games.players == _DEFENDER) & (ships < 0))):
            views = games.views(indices=due)
            is_late = views.own_waters.ships_left <= ships_left[due]
            ships[due] = np.where(is_late, _ships_in_danger(views), -1)
            games.step(choose_actions(defender, views)[ships[due] < 0], due[ships[due] < 0])
        if len(due := np.flatnonzero(games.players == _ATTACKER)):
            games.step(choose_actions(opponent, games.views(indices=due)), due)

    views, ships = games.views(_DEFENDER, ships >= 0), ships[ships >= 0]
    rows = np.arange(len(ships))
    allowed = rules.actions.destinations(views.action_masks)[rows, ships]
    search = search_in_vain(views, ships, opponent, int(seeds[0]))
    found = search.first_looks[rows[:, None, None], footprints_of(rules).cells[ships]].min(axis=2)
    # While other ships are afloat, being found costs nothing: the enemy has work anyway.
    turns = np.maximum(found - search.last_sinkings[:, None], 0).astype(np.float32)
    turns = turns.reshape(len(rows), rules.cells, 2).transpose(0, 2, 1) * allowed
    shape = (len(rows), 2 * rules.cells)
    return HidingLabels(views.observations, ships, allowed.reshape(shape), turns.reshape(shape))


def _ships_in_danger(views: Views) -> NDArray[np.int64]:
    """For each view, a ship that the enemy could sink next and that can move, or else -1."""
    rules, rows = views.rules, np.arange(len(views))[:, None, None]
    hulls = footprints_of(rules).cells[np.arange(len(rules.fleet)), views.placements]
    is_real = np.arange(max(rules.fleet)) < np.array(rules.fleet)[:, None]
    intact = (~views.own_waters.fired.reshape(len(views), -1)[rows, hulls] & is_real).sum(axis=2)
    shots = views.enemy_waters.ships_left[:, None] if rules.volley is True else rules.volley or 1
    can_move = rules.actions.destinations(views.action_masks).any(axis=(2, 3))
    in_danger = can_move & (intact <= shots) & ~views.placing[:, None]
    return np.where(in_danger.any(axis=1), in_danger.argmax(axis=1), -1)
