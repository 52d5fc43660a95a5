"""What one player knows: the only thing that an agent is given."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.charts import Chart, Charts
from salvo_gym.engine.errors import as_indices
from salvo_gym.engine.events import Event, decode_events
from salvo_gym.engine.fleets import Fleet, decode_fleet
from salvo_gym.engine.kernels import view_batches
from salvo_gym.engine.kernels.layout import layout_of, take
from salvo_gym.engine.kernels.state import NOBODY, UNLIMITED
from salvo_gym.engine.recall import ViewHistory, information_state_tensors, read_history
from salvo_gym.engine.rules import Rules


class Views:
    """Snapshots of a player's view in several games, for agents that act on a batch.

    Its arrays have a row for each view. They come from `Games.views` and the environments.
    """

    def __init__(self, rules: Rules, solo: bool, states: NDArray[Any], logs: NDArray[Any]) -> None:
        self._rules = rules
        self._solo = solo
        self._states = states
        self._logs = logs

    def __len__(self) -> int:
        return len(self._states)

    def __getitem__(self, index: int) -> "View":
        return View(self.select([index]))

    def __iter__(self) -> Iterator["View"]:
        return (self[index] for index in range(len(self)))

    def select(self, which: Any) -> "Views":
        """Some of the views, by a list of indices or a boolean mask."""
        rows = as_indices(which, len(self))
        return Views(self._rules, self._solo, take(self._states, rows), take(self._logs, rows))

    @classmethod
    def concatenate(cls, batches: Sequence["Views"]) -> "Views":
        """One batch of the views of several, which have the same rules."""
        if len({(batch._rules, batch._solo) for batch in batches}) != 1:
            raise ValueError("Expected one or more batches of views, all under the same rules.")
        ends = np.cumsum([len(batch) for batch in batches])
        longest = max(batch._logs.shape[1] for batch in batches)
        logs = np.zeros((ends[-1], longest), batches[0]._logs.dtype)
        logs["player"] = NOBODY
        for batch, end in zip(batches, ends, strict=True):
            logs[end - len(batch) : end, : batch._logs.shape[1]] = batch._logs
        states = np.empty(ends[-1], batches[0]._states.dtype)
        np.concatenate([batch._states for batch in batches], out=states)
        return cls(batches[0]._rules, batches[0]._solo, states, logs)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def solo(self) -> bool:
        return self._solo

    @property
    def players(self) -> NDArray[np.int8]:
        """Whose each view is."""
        return np.array(self._states["player"])

    @property
    def player(self) -> int:
        """Whose they are, if they are all of one seat."""
        seats = set(self.players.tolist())
        if len(seats) > 1:
            raise ValueError("These views are of both seats: use `players`.")
        return int(max(seats, default=0))

    @cached_property
    def observations(self) -> NDArray[np.uint8]:
        """Shape `(len(self), channels, rows, cols)`."""
        observations = np.empty((len(self), *observation_shape(self._rules)), np.uint8)
        view_batches.write_observations(layout_of(self._rules), self._states, observations)
        return observations

    @cached_property
    def action_masks(self) -> NDArray[np.bool_]:
        """Shape `(len(self), rules.action_count)`."""
        masks = np.empty((len(self), self._rules.action_count), np.int8)
        view_batches.write_masks(layout_of(self._rules), self._states, masks)
        return masks.view(np.bool_)

    @cached_property
    def history(self) -> ViewHistory:
        """Every view's `events`, as arrays."""
        return read_history(self._rules, self._states, self._logs)

    @cached_property
    def information_state_tensors(self) -> NDArray[np.float32]:
        """OpenSpiel's, which forget nothing. Shape `(len(self), channels, rows, cols)`."""
        return information_state_tensors(self._rules, self._solo, self._states, self.history)

    @property
    def enemy_waters(self) -> Charts:
        return Charts(self._rules, self._states["chart"])

    @property
    def own_waters(self) -> Charts:
        return Charts(self._rules, self._states["incoming"])

    @property
    def placements(self) -> NDArray[np.int64]:
        """Where each own ship lies, as `2 * cell + is_vertical`, or -1 until it is placed."""
        ships = np.arange(len(self._rules.fleet))
        codes = self._states["placements"][:, : len(ships)].astype(np.int64)
        return np.where(ships < self._states["placed"][:, None], codes, NOBODY)

    @property
    def reposition_left(self) -> NDArray[np.bool_]:
        return np.array(self._states["reposition_left"])

    @property
    def placing(self) -> NDArray[np.bool_]:
        """Whether the player still has a ship to place."""
        return np.asarray(self._states["placed"] < len(self._rules.fleet))

    @property
    def seeded_placings(self) -> NDArray[np.int64]:
        """The action that places the next ship as the seeded fleet has it; 0 if none is due."""
        actions = np.empty(len(self), np.int64)
        view_batches.write_seeded_placings(layout_of(self._rules), self._states, actions)
        return actions

    @property
    def streams(self) -> NDArray[np.uint64]:
        """Each view's `stream`."""
        return np.array(self._states["stream"])

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """Each view's `seed`."""
        seeds = np.empty(len(self), np.uint64)
        view_batches.write_seeds(layout_of(self._rules), self._states, seeds)
        return seeds


class View:
    """A snapshot of what one player knows. It holds nothing of the enemy's hidden ships."""

    def __init__(self, batch_of_one: Views) -> None:
        self._batch = batch_of_one
        self._state = batch_of_one._states[0]

    def as_batch(self) -> Views:
        return self._batch

    @property
    def rules(self) -> Rules:
        return self._batch.rules

    @property
    def solo(self) -> bool:
        return self._batch.solo

    @property
    def player(self) -> int:
        return int(self._state["player"])

    @property
    def first(self) -> int:
        """The player who starts."""
        return self.player if self._state["starts"] else 1 - self.player

    @property
    def observation(self) -> NDArray[np.uint8]:
        """What an environment would return."""
        return np.asarray(self._batch.observations[0])

    @property
    def action_mask(self) -> NDArray[np.bool_]:
        """The legal actions. Out of turn, and after the end, it allows action 0 alone."""
        return np.asarray(self._batch.action_masks[0])

    @cached_property
    def events(self) -> list[Event]:
        """The game so far, as this player saw it."""
        return decode_events(self.rules, self._log.view(np.int64).data)

    @property
    def information_state(self) -> Hashable:
        """A key that two views share exactly when their player has seen the same."""
        game = self.rules, self.solo, self.player, self.first
        return *game, self.opening_fleet, self.shots_left, self.reposition_left, self._log.tobytes()

    @cached_property
    def enemy_waters(self) -> Chart:
        return self._batch.enemy_waters[0]

    @cached_property
    def own_waters(self) -> Chart:
        """What the enemy has learned of this player's waters."""
        return self._batch.own_waters[0]

    @property
    def fleet(self) -> Fleet:
        """Where this player's ships lie now: while it is placing, those that it has placed."""
        return decode_fleet(self.rules, self._placements)

    @property
    def opening_fleet(self) -> Fleet:
        """Where they lay before the reposition."""
        placements = self._placements
        ship = self._state["moved_ship"]
        if ship != NOBODY:
            placements[ship] = int(self._state["moved_from"])
        return decode_fleet(self.rules, placements)

    @property
    def afloat(self) -> tuple[bool, ...]:
        """For each ship of `fleet`, whether it is afloat."""
        return tuple(bool(self._state["afloat"] >> i & 1) for i in range(self._state["placed"]))

    @property
    def placing(self) -> bool:
        """Whether this player still has a ship to place. The next is `len(fleet)`."""
        return bool(self._state["placed"] < len(self.rules.fleet))

    @property
    def seeded_placing(self) -> int:
        """The action that places the next ship as the seeded fleet has it; 0 if none is due."""
        return int(self._batch.seeded_placings[0])

    @property
    def winner(self) -> int | None:
        """`None` until the rules end the game. A view knows nothing of a forfeit."""
        passers = [event["player"] for event in self.events if event["move"] == "pass"]
        ships_left = {
            self.player: self._state["incoming"]["ships_left"],
            1 - self.player: self._state["chart"]["ships_left"],
        }
        for player, ships in ships_left.items():
            if ships == 0 or passers.count(player) == self.rules.cells:
                return 1 - player
        return None

    @property
    def pings_left(self) -> int | None:
        """`None` stands for unlimited."""
        return self._pings("pings_left")

    @property
    def enemy_pings_left(self) -> int | None:
        return self._pings("enemy_pings_left")

    @property
    def shots_left(self) -> int:
        """In this turn; 0 exactly while it isn't this player's move."""
        return int(self._state["shots_left"])

    @property
    def has_shot(self) -> bool:
        """Whether this turn is under way, so that it is too late to reposition."""
        return bool(self._state["has_shot"])

    @property
    def reposition_left(self) -> bool:
        return bool(self._state["reposition_left"])

    @property
    def turns(self) -> int:
        """This player's shots, pings and passes so far."""
        return int(self._state["turns"])

    @property
    def stream(self) -> int:
        """A seed for this player's own use, which stays the same through the game."""
        return int(self._state["stream"])

    @property
    def seed(self) -> int:
        """A seed from that stream for the move at hand, as in `default_rng(view.seed)`."""
        return int(self._batch.seeds[0])

    @property
    def _log(self) -> NDArray[Any]:
        log = self._batch._logs[0]
        return np.asarray(log[: np.count_nonzero(log["player"] != NOBODY)])

    @property
    def _placements(self) -> list[int]:
        return list(self._state["placements"][: self._state["placed"]].tolist())

    def _pings(self, field: str) -> int | None:
        return None if self._state[field] == UNLIMITED else int(self._state[field])
