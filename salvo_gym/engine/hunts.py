"""One-sided games: from a player's view, the enemy takes every turn while that player hides.

The enemy knows what the view says that it knows. Its turns count from the start of the hunt.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.games import Games
from salvo_gym.engine.kernels.hunts import NOWHERE, follow_hunts, start_hunts
from salvo_gym.engine.kernels.state import NOBODY
from salvo_gym.engine.kernels.store import Store
from salvo_gym.engine.native.bitboards import WORD_BITS
from salvo_gym.engine.raw import logs_of, states_of, store_of
from salvo_gym.engine.view import Views


def hunts_after(views: Views, repositions: NDArray[np.int64], streams: ArrayLike) -> Games:
    """A hunt for each view, after its legal reposition. `streams` are the seekers'."""
    ships, destinations = views.rules.actions.placement_of(repositions)
    return _hunts(views, streams, ships, destinations)


def leave_out_ship(games: Games, player: int, ship: int) -> None:
    """Take a ship off the board in every game. Nobody is told, so it still counts as afloat."""
    rules = games.rules
    store = store_of(games)
    codes = games.views(player).placements[:, ship]
    starts = codes >> 1
    strides = np.where(codes & 1, rules.cols, 1)
    with store.lock:
        occupied = store.states["views"]["occupied"]["words"][:, player]  # Shape (games, words).
        for offset in range(rules.fleet[ship]):
            words, bits = np.divmod(starts + offset * strides, WORD_BITS)
            occupied[np.arange(len(games)), words] &= ~(np.uint64(1) << bits.astype(np.uint64))


class EmptyHunts:
    """Hunts for a ship that has dodged to nowhere, which shows how long any hideout would last.

    Args:
        views: The hiders'.
        ships: The ship that vanishes from each, announced as a reposition. With `None`, nothing
            is announced and every ship is gone, except those placed by a hider who is placing.
        streams: The seekers'.

    Attributes:
        first_attacks: For each cell, the turn on which it was first fired at or scanned, from 1, or
            the last turn if it never was. It is 0 where the cell was known from the start.
        last_sinkings: The turns that it took to sink the other ships.
    """

    def __init__(self, views: Views, ships: ArrayLike | None, streams: ArrayLike) -> None:
        self._ships = np.full(len(views), NOBODY if ships is None else ships, np.int64)
        self.games = _hunts(views, streams, self._ships, np.full(len(views), NOWHERE))
        self.first_attacks = np.zeros((len(views), views.rules.cells), np.int64)
        self.last_sinkings = np.zeros(len(views), np.int64)

    def next_turn(self) -> NDArray[np.int64]:
        """The games that have a hideout left. The caller makes one move in each."""
        store = store_of(self.games)
        follow_hunts(
            store.layout, store.states, self._ships, self.first_attacks, self.last_sinkings
        )
        return np.flatnonzero(self.games.players != NOBODY)


def _hunts(
    views: Views, streams: ArrayLike, ships: NDArray[np.int64], destinations: NDArray[np.int64]
) -> Games:
    # The hunt doesn't depend on the seeker's own fleet, so one deal serves all.
    games = object.__new__(Games)
    games._rules = views.rules
    games._store = Store(views.rules, 1, solo=True)
    games.reset(seed=0)
    games = games.copy(np.zeros(len(views), np.int64))
    store = store_of(games)
    hiders = states_of(views)
    seen = logs_of(views)
    keys = np.full(len(views), streams, np.uint64)
    start_hunts(store.layout, store.states, store.logs, hiders, seen, keys, ships, destinations)
    return games
