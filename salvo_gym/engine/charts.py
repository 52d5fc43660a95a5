"""What an attacker has learned about one side's waters, as grids."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.layout import layout_of, to_grid
from salvo_gym.engine.kernels.view_batches import write_ruled_out
from salvo_gym.engine.rules import Rules

Grid: TypeAlias = NDArray[np.bool_]

_GRIDS = (
    "fired",
    "misses",
    "hits",
    "sunk",
    "scanned",
    "contacts",
    "stale_hits",
    "stale_scanned",
    "stale_contacts",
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
        ruled_out: Unfired cells that must be water under `touching=False`.
    """

    fired: Grid
    misses: Grid
    hits: Grid
    sunk: Grid
    scanned: Grid
    contacts: Grid
    stale_hits: Grid
    stale_scanned: Grid
    stale_contacts: Grid
    ships_left: int
    named_sunk: tuple[int, ...]
    has_moved: bool
    ruled_out: Grid = field(default_factory=lambda: np.zeros((1, 1), np.bool_))


class _LazyGrid:
    """A grid of `Charts`, unpacked when it is asked for."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, charts: "Charts", _owner: type) -> Grid:
        return to_grid(charts._rules, charts._states[self._name])


class Charts:
    """A `Chart` for each of several views. Its members have the views as their first axis."""

    fired = _LazyGrid()
    misses = _LazyGrid()
    hits = _LazyGrid()
    sunk = _LazyGrid()
    scanned = _LazyGrid()
    contacts = _LazyGrid()
    stale_hits = _LazyGrid()
    stale_scanned = _LazyGrid()
    stale_contacts = _LazyGrid()

    def __init__(self, rules: Rules, states: NDArray[Any]) -> None:
        self._rules = rules
        self._states = states

    def __getitem__(self, index: int) -> Chart:
        state = self._states[index]
        ships = range(len(self._rules.fleet))
        return Chart(
            **{name: to_grid(self._rules, state[name]) for name in _GRIDS},
            ships_left=int(state["ships_left"]),
            named_sunk=tuple(ship for ship in ships if not state["unnamed"] >> ship & 1),
            has_moved=bool(state["ships_at_move"]),
            ruled_out=self.ruled_out[index],
        )

    @property
    def ruled_out(self) -> Grid:
        bitboard = self._states.dtype["fired"]
        cells = np.zeros(len(self._states), bitboard)
        if not self._rules.touching:
            write_ruled_out(layout_of(self._rules), np.ascontiguousarray(self._states), cells)
        return to_grid(self._rules, cells)

    @property
    def ships_left(self) -> NDArray[np.int16]:
        return np.array(self._states["ships_left"])

    @property
    def has_moved(self) -> NDArray[np.bool_]:
        return np.asarray(self._states["ships_at_move"] > 0)
