"""Many games under one set of rules, in one array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.events import Event, decode_events, erase_secrets, log_capacity
from salvo_gym.engine.fleets import Fleet, check_fleet, decode_fleet, encode_fleet
from salvo_gym.engine.kernels.deal import deal
from salvo_gym.engine.kernels.geometry import hull, nothing
from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.moves import begin_turn, log_last_event, play
from salvo_gym.engine.kernels.state import NOBODY, EventState, GameState
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import items
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views, take


class Batch:
    """The state of `size` games, none of them started. Methods take arrays of game indices."""

    def __init__(self, rules: Rules, size: int, *, solo: bool = False, logged: bool = True) -> None:
        if solo and rules.volley:
            raise ValueError("Solo play has no volley: nobody fires back, so no ship is lost.")
        self.rules = rules
        self.solo = solo
        self.layout = layout_of(rules, solo)
        self.states = new_structs(GameState, rules, size)
        self.states["player"] = self.states["winner"] = NOBODY
        self.logs = new_structs(EventState, rules, size, log_capacity(rules) if logged else 0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays can be shared and read-only, as Ray's are, and kernels don't check."""
        vars(self).update(state, layout=layout_of(state["rules"], state["solo"]))
        self.states, self.logs = self.states.copy(), self.logs.copy()

    def __len__(self) -> int:
        return len(self.states)

    @property
    def players(self) -> NDArray[np.int8]:
        """Whose turn it is in each game, or `NOBODY`."""
        return self.states["player"]

    @property
    def winners(self) -> NDArray[np.int8]:
        return self.states["winner"]

    @property
    def turns(self) -> NDArray[np.int16]:
        """Shape `(games, 2)`."""
        return self.states["views"]["turns"]

    def start(self, games: ArrayLike, seeds: ArrayLike) -> None:
        """Start each game from its seed."""
        _start(self.layout, self.states, _indices(games), np.array(seeds, np.uint64))

    def arrange(
        self, game: int, fleets: tuple[Any, Any] = (None, None), first: int | None = None
    ) -> None:
        """Replace the fleets or the starter that the seed gave a game in which nobody has moved."""
        checked = [None if fleet is None else check_fleet(self.rules, fleet) for fleet in fleets]
        for player, fleet in enumerate(checked):
            if fleet is not None:
                placements = self.states["views"]["placements"][game, player]
                placements[: len(fleet)] = encode_fleet(self.rules, fleet)
        starter = self.players[game] if first is None else first
        _arrange(self.layout, self.states, int(game), int(starter))

    def play(self, games: ArrayLike, actions: ArrayLike) -> NDArray[np.bool_]:
        """Make one move in each game, and tell which were legal."""
        indices = _indices(games)
        checked = check_actions(actions, len(indices), self.rules.action_count)
        if (self.players[indices] == NOBODY).any():
            raise RuntimeError("The game is over.")
        legal = np.empty(len(indices), np.bool_)
        _play(self.layout, self.states, self.logs, indices, checked, legal)
        return legal

    def views(self, games: ArrayLike, player: int) -> Views:
        indices = _indices(games)
        counts = self.states["event_count"][indices]
        logs = take(self.logs[:, : counts.max(initial=0)], indices)
        erase_secrets(self.rules, logs, player)
        states = take(self.states["views"][:, player], indices)
        return Views(self.rules, player, states, logs, counts)

    def events(self, game: int, viewer: int | None = None, since: int = 0) -> list[Event]:
        """A game's events, whole or as `viewer` saw them."""
        log = self.logs[game, since : self.states["event_count"][game]]
        return decode_events(self.rules, log.tolist(), viewer)

    def fleet(self, game: int, player: int) -> Fleet:
        """Where a player's ships lie now."""
        placements = self.states["views"]["placements"][game, player, : len(self.rules.fleet)]
        return decode_fleet(self.rules, placements.tolist())

    def copy(self, games: Any = slice(None)) -> "Batch":
        """An independent batch of some or all of these games."""
        other = object.__new__(Batch)
        other.rules, other.solo, other.layout = self.rules, self.solo, self.layout
        indices = np.arange(len(self))[games]
        other.states, other.logs = take(self.states, indices), take(self.logs, indices)
        return other


def check_actions(actions: ArrayLike, count: int, action_count: int) -> NDArray[np.int64]:
    """Kernels don't check their indices, so every action passes through here first."""
    given = np.asarray(actions)
    if given.shape != (count,) or given.dtype.kind not in "iu":
        raise ValueError(
            f"Expected {count} whole numbers as actions, "
            f"not an array of {given.dtype} with shape {given.shape}."
        )
    checked = given.astype(np.int64)
    outside = checked.view(np.uint64) >= action_count  # Negative numbers wrap to large ones.
    if np.count_nonzero(outside):  # Several times faster than any().
        raise ValueError(
            f"An action must be a whole number from 0 to {action_count - 1}, "
            f"not {given[outside][0]}."
        )
    return checked


def _indices(games: ArrayLike) -> NDArray[np.int64]:
    return np.ascontiguousarray(games, np.int64)


@entry
def _start(layouts: Any, states: Any, games: Any, seeds: Any) -> None:
    for index in range(len(games)):
        deal(items(layouts, 0)[0], items(states, 0)[games[index]], seeds[index])


@entry
def _arrange(layouts: Any, states: Any, index: int, first: int) -> None:
    layout, game = items(layouts, 0)[0], items(states, 0)[index]
    for player in range(2):
        view = game.views[player]
        view.occupied = nothing(layout)
        for ship in range(layout.ships):
            view.occupied |= hull(layout, ship, view.placements[ship])
    begin_turn(layout, game, first)


@entry
def _play(layouts: Any, states: Any, logs: Any, games: Any, actions: Any, legal: Any) -> None:
    for index in range(len(games)):
        game = items(states, 0)[games[index]]
        legal[index] = play(items(layouts, 0)[0], game, actions[index])
        log_last_event(game, logs, games[index])
