"""A closed batch of two-seat games. Everything that plays Salvo is a client of it."""

import os
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.actions import check_actions
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.errors import as_indices, whole_number
from salvo_gym.engine.events import Event, decode_events
from salvo_gym.engine.fleets import check_fleet, encode_fleet
from salvo_gym.engine.kernels import game_batches, state, view_batches
from salvo_gym.engine.kernels.layout import to_grid
from salvo_gym.engine.kernels.state import NOBODY
from salvo_gym.engine.kernels.store import Store
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, check_seeds, derive_seeds
from salvo_gym.engine.view import Views

MAX_GAMES = 2**20
SEEKER, HIDER = state.SEEKER, state.HIDER

_NO_SEEDS = np.zeros(0, np.uint64)
_PLAY_OUT = "salvo_gym.players.runner:play_out"  # Agents are a layer above the engine.


class History(NamedTuple):
    """Each game's moves after placing, in order, as arrays of shape `(games, most moves)`."""

    players: NDArray[np.int8]  # -1 past a game's last move.
    actions: NDArray[np.int64]  # -1 for a pass.


class Games:
    """Many games between players 0 and 1, which are stepped together.

    It knows both fleets: give an agent only `views`. Every array is the caller's to keep. Where a
    method takes `indices`, they are a sequence, a slice or a boolean mask, and `None` means all.

    Args:
        rules: A preset's name, or `Rules`.
        count: The number of games, up to 2**20.
        seed: Game 0 is `Game(rules, seed)`, and the others' seeds are hashed from it, so batches
            with different seeds share no game. A list gives each game its own.
        solo: Whether player 0 takes every turn, and nobody places or repositions.
        hide_and_seek: As `solo`, but first player 1 places its fleet, and it gains 1 for each
            turn. The rules get `placement=True`.
    """

    def __init__(
        self,
        rules: str | Rules = "salvo",
        count: int = 1,
        seed: int | ArrayLike = 0,
        *,
        solo: bool = False,
        hide_and_seek: bool = False,
    ) -> None:
        self._rules = Rules.of(rules, placement=True) if hide_and_seek else Rules.of(rules)
        solo = bool(solo or hide_and_seek)
        count = whole_number("count", count, 1, MAX_GAMES)
        if solo and self._rules.volley:
            kind = "Hide-and-seek" if hide_and_seek else "Solo play"
            raise ValueError(f"{kind} has no volley: nobody fires back, so no ship is lost.")
        self._store = Store(self._rules, count, solo, bool(hide_and_seek))
        self.reset(seed=check_seeds(seed, np.arange(count)))

    def __len__(self) -> int:
        return len(self._store.states)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def solo(self) -> bool:
        """Whether player 0 takes every turn, as it does in hide-and-seek too."""
        return self._store.solo

    @property
    def hide_and_seek(self) -> bool:
        return self._store.hide_and_seek

    @property
    def seeds(self) -> NDArray[np.uint64]:
        return np.array(self._store.states["seed"])

    @property
    def starters(self) -> NDArray[np.int8]:
        return np.array(self._store.states["first"])

    @property
    def players(self) -> NDArray[np.int8]:
        """Whose move it is in each game; -1 once it is over."""
        return np.array(self._store.states["player"])

    @property
    def winners(self) -> NDArray[np.int8]:
        """Who won each game; -1 until it is over."""
        return np.array(self._store.states["winner"])

    @property
    def turns(self) -> NDArray[np.int16]:
        """Each player's shots, pings and passes so far. Shape `(games, 2)`."""
        return np.array(self._store.states["views"]["turns"])

    @property
    def illegal_actions(self) -> NDArray[np.int16]:
        """Each player's passes and illegal placing moves so far. Shape `(games, 2)`."""
        views = self._store.states["views"]
        return np.asarray(views["passes"] + views["misplaced"])

    @property
    def observations(self) -> NDArray[np.uint8]:
        """Those of `views()`."""
        observations = np.empty((len(self), *observation_shape(self._rules)), np.uint8)
        with self._store.lock:
            game_batches.observe_movers(self._store.layout, self._store.states, observations)
        return observations

    @property
    def action_masks(self) -> NDArray[np.bool_]:
        """Those of `views()`. A finished game's allows action 0 alone."""
        masks = np.empty((len(self), self._rules.action_count), np.int8)
        with self._store.lock:
            game_batches.mask_movers(self._store.layout, self._store.states, masks)
        return masks.view(np.bool_)

    def views(self, player: int | None = None, indices: Any = None) -> Views:
        """What a player knows: by default whoever is to move, or player 0 in a finished game."""
        store = self._store
        rows = as_indices(indices, len(self))
        seat = NOBODY if player is None else _seat(player)
        view_type = store.states.dtype["views"].base
        states = np.empty(len(rows), view_type)
        with store.lock:
            most_events = store.event_counts[rows].max(initial=0)
            logs = np.empty((len(rows), most_events), store.logs.dtype)
            game_batches.copy_views(
                store.layout, store.states, store.logs, rows, seat, states, logs
            )
        return Views(self._rules, store.solo, states, logs)

    def step(self, actions: ArrayLike, indices: Any = None) -> NDArray[np.float32]:
        """Make a move in each game, and return both players' rewards, of shape `(games, 2)`.

        A finished game ignores its action. An illegal action is a pass, and one outside the
        action space raises `ValueError` before any move is made.
        """
        store = self._store
        rows = as_indices(indices, len(self))
        rewards = np.zeros((len(rows), 2), np.float32)
        with store.lock:
            is_live = store.states["player"][rows] != NOBODY
            checked = check_actions(actions, len(rows), self._rules.action_count, is_live)
            game_batches.step_games(store.layout, store.states, store.logs, rows, checked, rewards)
        return rewards

    def reset(self, indices: Any = None, *, seed: int | ArrayLike | None = None) -> None:
        """Start those games anew: from `seed`, or else from the seeds that follow their own."""
        store = self._store
        rows = as_indices(indices, len(self))
        seeds = _NO_SEEDS if seed is None else check_seeds(seed, rows)
        if seed is None and len(rows) > 1:  # A game that is named twice must not skip a seed.
            rows = np.flatnonzero(np.bincount(rows))  # As np.unique, but faster.
        with store.lock:
            game_batches.deal_games(store.layout, store.states, rows, seeds)

    def arrange(
        self, index: int, fleets: Sequence[Any] = (None, None), first: int | None = None
    ) -> None:
        """Before a game's first turn, give a player a fleet, or choose who starts.

        `None` changes nothing. A player who is given a fleet doesn't place one.
        """
        if not isinstance(fleets, Sequence) or len(fleets) != 2:
            raise ValueError("fleets must hold two fleets, one for each player; None draws one.")
        last_player = 0 if self.solo else 1
        starter = NOBODY if first is None else whole_number("first", first, 0, last_player)
        # Shape (games, players, ships).
        codes = np.full((1, 2, len(self._rules.fleet)), NOBODY, np.int64)
        for player, fleet in enumerate(fleets):
            if fleet is not None:
                codes[0, player] = encode_fleet(self._rules, check_fleet(self._rules, fleet))
        store = self._store
        index = self._position(index)
        with store.lock:
            if store.event_counts[index] or store.states["player"][index] == NOBODY:
                raise RuntimeError("It is too late to arrange this game: its turns have begun.")
            rows = np.array([index], np.int64)
            game_batches.arrange_games(store.layout, store.states, rows, codes, starter)

    def forbid_repositions(self) -> None:
        """Take every player's reposition away, until `reset`. The action space stays as it is."""
        with self._store.lock:
            self._store.states["views"]["reposition_left"] = False

    def forfeit(self, index: int, player: int) -> None:
        """End a game with a loss for `player`, however it stood."""
        store = self._store
        index = self._position(index)
        loser = _seat(player)
        with store.lock:
            game_batches.forfeit_game(store.layout, store.states, index, loser)

    def copy(self, indices: Any = None, seed: int | None = None) -> "Games":
        """Independent copies of those games; indices may repeat.

        A `seed` gives the players of each copy new streams, so that seeded agents play each
        differently. Without one they go on exactly as in the original.
        """
        store = self._store
        rows = as_indices(indices, len(self))
        whole_number("The number of copies", len(rows), 0, MAX_GAMES)
        seeds = _NO_SEEDS if seed is None else derive_seeds(check_seed(seed), np.arange(len(rows)))
        other = object.__new__(Games)
        other._rules = self._rules
        other._store = Store(self._rules, len(rows), self.solo, self.hide_and_seek)
        with store.lock:
            game_batches.copy_games(
                store.states, store.logs, rows, seeds, other._store.states, other._store.logs
            )
        return other

    __copy__ = copy

    def play_out(self, *agents: str | os.PathLike[str] | object) -> NDArray[np.int8]:
        """Let two agents, or one in solo play, finish every game. Return the winners.

        Where both are compiled, as SalvoAI is, that is one native call. An agent that is given as
        an object gets no `start_match`, `end_game` or `end_match` from here: the caller sends them.
        """
        pkgutil.resolve_name(_PLAY_OUT)(self, agents)
        return self.winners

    def occupied(self, player: int) -> NDArray[np.bool_]:
        """Where a player's ships lie, shape `(games, rows, cols)`. No policy may be given it."""
        return to_grid(self._rules, self._store.states["views"]["occupied"][:, _seat(player)])

    def events(self, index: int, viewer: int | None = None, since: int = 0) -> list[Event]:
        """One game's events from number `since` on: whole, or as `viewer` saw them."""
        viewer = None if viewer is None else _seat(viewer)
        count = self._store.event_counts.item(self._position(index))
        numbers = range(count)[since:]  # A negative `since` counts from the end.
        read = event_feed(self, index, viewer)
        return read(numbers.start, numbers.stop)

    def history(self) -> History:
        """Every game's moves, secrets included."""
        store = self._store
        with store.lock:
            most_events = store.event_counts.max(initial=0)
            happened = np.arange(most_events) < store.event_counts[:, None]  # (games, most events)
            events = store.logs[:, :most_events][happened]
        actions = np.empty(len(events), np.int64)
        view_batches.write_actions(store.layout, events, actions)
        history = History(
            players=np.full(happened.shape, NOBODY, np.int8),
            actions=np.full(happened.shape, NOBODY, np.int64),
        )
        history.players[happened] = events["player"]
        history.actions[happened] = actions
        return history

    def _position(self, index: int) -> int:
        """A checked index, which may have counted from the end, as one from the start."""
        count = len(self)
        return whole_number("A game's index", index, -count, count - 1) % count


def event_feed(games: Games, index: int, viewer: int | None) -> Callable[[int, int], list[Event]]:
    """A faster `Games.events`, as a function of `(start, stop)`, which it does not check."""
    rules = games.rules
    log = games._store.logs[index].view(np.int64).data
    return lambda start, stop: decode_events(rules, log[start:stop], viewer)


def _seat(player: int) -> int:
    return whole_number("player", player, 0, 1)
