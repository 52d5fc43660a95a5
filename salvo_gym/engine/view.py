"""What one player knows: the only thing that an agent is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.events import Event, decode_events
from salvo_gym.engine.fleets import Fleet, decode_fleet
from salvo_gym.engine.kernels.keys import decision_key
from salvo_gym.engine.kernels.layout import layout_of, to_grid
from salvo_gym.engine.kernels.legality import write_mask
from salvo_gym.engine.kernels.observation import write_observation
from salvo_gym.engine.kernels.state import UNLIMITED
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import items
from salvo_gym.engine.rules import Rules

_GRIDS = (
    *("fired", "misses", "hits", "sunk", "scanned", "contacts"),
    *("stale_hits", "stale_scanned", "stale_contacts"),
)


@dataclass(frozen=True, eq=False)
class Chart:
    """What an attacker has learned about one side's waters, as `(rows, cols)` grids of bool.

    Attributes:
        fired: Every cell fired at.
        misses: The shots that found water.
        hits: Fresh hits that no sinking has accounted for.
        sunk: The cells of sunk ships; under `sunk_report="flag"`, the sinking shots alone.
        scanned: The cells under fresh pings.
        contacts: Unfired cells where a fresh ping found a ship.
        stale_hits: As `hits`, from before this side's reposition.
        stale_scanned: As `scanned`, from before it.
        stale_contacts: As `contacts`, from before it.
        ships_left: How many of this side's ships are afloat.
        named_sunk: The ships that a sinking has named; none under `sunk_report="flag"`.
        has_moved: Whether this side has repositioned.
    """

    fired: NDArray[np.bool_]
    misses: NDArray[np.bool_]
    hits: NDArray[np.bool_]
    sunk: NDArray[np.bool_]
    scanned: NDArray[np.bool_]
    contacts: NDArray[np.bool_]
    stale_hits: NDArray[np.bool_]
    stale_scanned: NDArray[np.bool_]
    stale_contacts: NDArray[np.bool_]
    ships_left: int
    named_sunk: tuple[int, ...]
    has_moved: bool


class Views:
    """Snapshots of one seat's view in several games, for agents that act on a batch."""

    def __init__(
        self,
        rules: Rules,
        player: int,
        states: NDArray[Any],
        logs: NDArray[Any],
        event_counts: NDArray[Any],
    ) -> None:
        self.rules = rules
        self.player = player
        self._states = states
        self._logs = logs
        self._event_counts = event_counts

    def __len__(self) -> int:
        return len(self._states)

    def __getitem__(self, index: int) -> "View":
        return View(self.select([index]))

    def __iter__(self) -> Iterator["View"]:
        return (self[index] for index in range(len(self)))

    def select(self, which: Any) -> "Views":
        """Some of the views, by a list of indices or a boolean mask."""
        parts = (self._states, self._logs, self._event_counts)
        return Views(self.rules, self.player, *(take(part, which) for part in parts))

    @cached_property
    def observations(self) -> NDArray[np.uint8]:
        """Shape `(len(self), channels, rows, cols)`."""
        observations = np.empty((len(self), *observation_shape(self.rules)), np.uint8)
        _write_observations(layout_of(self.rules), self._states, observations)
        return observations

    @cached_property
    def action_masks(self) -> NDArray[np.bool_]:
        """Shape `(len(self), rules.action_count)`."""
        masks = np.empty((len(self), self.rules.action_count), np.int8)
        _write_masks(layout_of(self.rules), self._states, masks)
        return masks.view(np.bool_)

    @property
    def streams(self) -> NDArray[np.uint64]:
        """Each view's `stream`."""
        return np.array(self._states["stream"])

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """Each view's `seed`."""
        seeds = np.empty(len(self), np.uint64)
        _write_seeds(self._states, seeds)
        return seeds


class View:
    """A snapshot of what one player knows. It holds nothing of the enemy's hidden ships."""

    def __init__(self, batch_of_one: Views) -> None:
        self.rules = batch_of_one.rules
        self.player = batch_of_one.player
        self._batch = batch_of_one
        self._state = batch_of_one._states[0]

    def as_batch(self) -> Views:
        return self._batch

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
        log = self._batch._logs[0, : self._batch._event_counts[0]]
        return decode_events(self.rules, log.tolist())

    @cached_property
    def enemy_waters(self) -> Chart:
        return self._chart(self._state["chart"])

    @cached_property
    def own_waters(self) -> Chart:
        """What the enemy has learned of this player's waters."""
        return self._chart(self._state["incoming"])

    @property
    def fleet(self) -> Fleet:
        """Where this player's ships lie now."""
        return decode_fleet(self.rules, self._state["placements"][: len(self.rules.fleet)].tolist())

    @property
    def afloat(self) -> tuple[bool, ...]:
        """For each of this player's ships, whether it is afloat."""
        return tuple(bool(self._state["afloat"] >> i & 1) for i in range(len(self.rules.fleet)))

    @property
    def pings_left(self) -> int | None:
        """`None` stands for unlimited."""
        return self._pings("pings_left")

    @property
    def enemy_pings_left(self) -> int | None:
        return self._pings("enemy_pings_left")

    @property
    def shots_left(self) -> int:
        """In this turn; 0 while it isn't this player's."""
        return int(self._state["shots_left"])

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

    def _pings(self, field: str) -> int | None:
        return None if self._state[field] == UNLIMITED else int(self._state[field])

    def _chart(self, state: Any) -> Chart:
        ships = range(len(self.rules.fleet))
        return Chart(
            **{name: to_grid(self.rules, state[name]) for name in _GRIDS},
            ships_left=int(state["ships_left"]),
            named_sunk=tuple(ship for ship in ships if not state["unnamed"] >> ship & 1),
            has_moved=bool(state["ships_at_move"]),
        )


def states_of(views: Views) -> NDArray[Any]:
    """The array of `ViewState` behind a batch, for the package's own kernels."""
    return views._states


def take(structs: NDArray[Any], which: Any) -> NDArray[Any]:
    """`structs[which]`, copied as raw bytes, which NumPy does far faster than field by field."""
    raw = np.dtype((np.void, structs.dtype.itemsize))
    return np.ascontiguousarray(structs.view(raw)[which]).view(structs.dtype)


@entry
def _write_observations(layouts: Any, states: Any, observations: Any) -> None:
    for index in range(len(states)):
        write_observation(items(layouts, 0)[0], items(states, 0)[index], items(observations, index))


@entry
def _write_masks(layouts: Any, states: Any, masks: Any) -> None:
    for index in range(len(states)):
        write_mask(items(layouts, 0)[0], items(states, 0)[index], items(masks, index))


@entry
def _write_seeds(states: Any, seeds: Any) -> None:
    for index in range(len(states)):
        seeds[index] = decision_key(items(states, 0)[index])
