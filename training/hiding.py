"""Labels for the hiding loss: how long each destination would stay hidden from an opponent.

The opponent attacks until a ship is about to sink. That ship then "moves" to nowhere, and the
search goes on in vain, which labels every destination at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.batch import Batch
from salvo_gym.engine.kernels.geometry import hull, starts_within
from salvo_gym.engine.kernels.layout import new_structs
from salvo_gym.engine.kernels.legality import destinations, volley_size
from salvo_gym.engine.kernels.moves import begin_turn, log_last_event, reposition
from salvo_gym.engine.kernels.state import NOBODY, GameState, Layout, ViewState
from salvo_gym.engine.native.bitboards import count, first, without_first
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import items
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent, choose_actions

_DEFENDER, _ATTACKER = 0, 1


class HidingLabels(NamedTuple):
    observations: NDArray[np.uint8]
    ships: NDArray[np.int64]
    allowed: NDArray[np.bool_]  # The ship's "H" and then its "V" destinations.
    turns: NDArray[np.float32]  # For each: the turns for which it outlasts the other ships unseen.


def hiding_labels(rules: Rules, opponent: Agent, seeds: NDArray[np.uint64]) -> HidingLabels:
    """One position from each game in which a ship can still be saved."""
    size = len(seeds)
    batch = Batch(rules, size)
    batch.start(np.arange(size), seeds)
    # Most games wait for the last ship: its dodge restarts the whole search, and gains the most.
    ships_left = np.random.default_rng(seeds[0]).integers(1, len(rules.fleet) + 1, size)
    ships_left[size // 4 :] = 1
    ships = np.full(size, NOBODY)
    snapshots = new_structs(ViewState, rules, size)
    turns = np.zeros((size, 2 * rules.cells), np.float32)
    while True:
        _follow(batch.layout, batch.states, batch.logs, ships_left, ships, snapshots, turns)
        games = np.flatnonzero(batch.players == _ATTACKER)
        if not len(games):
            break
        batch.play(games, choose_actions(opponent, batch.views(games, _ATTACKER)))

    views = Views(rules, _DEFENDER, snapshots, batch.logs[:, :0], np.zeros(size, np.int16))
    planes = views.action_masks[:, -2 * len(rules.fleet) * rules.cells :]
    allowed = planes.reshape(size, len(rules.fleet), -1)[np.arange(size), ships]
    kept = (ships != NOBODY) & allowed.any(axis=1)
    return HidingLabels(views.observations[kept], ships[kept], allowed[kept], turns[kept])


@entry
def _follow(
    layouts: Any, states: Any, logs: Any, ships_left: Any, ships: Any, snapshots: Any, turns: Any
) -> None:
    """Take the defender's place in each game, and give the turn back to the attacker."""
    layout = items(layouts, 0)[0]
    for index in range(len(states)):
        game = items(states, 0)[index]
        view = game.views[_DEFENDER]
        if game.player == NOBODY:
            continue
        if game.player == _DEFENDER:
            if ships[index] == NOBODY and view.incoming.ships_left <= ships_left[index]:
                ships[index] = _ship_in_danger(layout, game)
                if ships[index] != NOBODY:
                    items(snapshots, 0)[index] = view
                    _vanish(layout, game, ships[index])
                    log_last_event(game, logs, index)
            begin_turn(layout, game, _ATTACKER)
        if ships[index] != NOBODY and not _count_hidden(
            layout, view, ships[index], items(turns, index)
        ):
            game.player = NOBODY


@jit
def _ship_in_danger(layout: Layout, game: GameState) -> int:
    view = game.views[_DEFENDER]
    for ship in range(layout.ships):
        intact = count(hull(layout, ship, view.placements[ship]) & ~view.incoming.fired)
        if 0 < intact <= volley_size(layout, game.views[_ATTACKER]):
            return ship
    return NOBODY


@jit
def _vanish(layout: Layout, game: GameState, ship: int) -> None:
    view, placement = game.views[_DEFENDER], game.views[_DEFENDER].placements[ship]
    reposition(layout, view, game.views[_ATTACKER], ship, placement, game.last_event)
    game.last_event.player = _DEFENDER
    game.event_count += 1
    view.occupied &= ~hull(layout, ship, placement)


@jit
def _count_hidden(layout: Layout, view: ViewState, ship: int, turns: Any) -> bool:
    """Credit the destinations that are still unseen, and tell whether there are any."""
    is_any_hidden = False
    for orientation in range(2):
        hidden = destinations(layout, view, ship, orientation)
        hidden &= starts_within(layout, ship, orientation, ~view.incoming.scanned)
        is_any_hidden |= bool(hidden)
        # While other ships are afloat, being found costs nothing: the enemy has work anyway.
        while hidden and view.incoming.ships_left == 1:
            turns[orientation * layout.cells + first(hidden)] += 1
            hidden = without_first(hidden)
    return is_any_hidden
