"""The options of a game, checked when they are made, and the presets."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from salvo_gym.engine.errors import unknown, unknown_keyword, whole_number
from salvo_gym.engine.kernels.sampling import can_sample
from salvo_gym.engine.kernels.state import MAX_SHIPS
from salvo_gym.engine.options import STANDARD_FLEET, Options

MAX_SIDE = 26
MAX_PINGS = 1_000_000
MAX_VOLLEY = MAX_SIDE**2
OPTIONS = tuple(field.name for field in fields(Options))

_CLASSIC = {"sonar": False, "reposition": False}
PRESETS: dict[str, dict[str, Any]] = {
    "salvo": {},
    "classic": _CLASSIC,
    "competition": {**_CLASSIC, "sunk_report": "flag"},
    "mini": {"rows": 6, "cols": 6, "fleet": (3, 2, 2)},
    "sea-battle": {
        **_CLASSIC,
        "fleet": (4, 3, 3, 2, 2, 2, 1, 1, 1, 1),
        "touching": False,
        "extra_shot": True,
    },
    # Small enough for hide-and-seek to be solved exactly.
    "3x4": {**_CLASSIC, "rows": 3, "cols": 4, "fleet": (3, 2)},
    "4x4": {**_CLASSIC, "rows": 4, "cols": 4, "fleet": (3, 2)},
    "3x4-sonar": {"reposition": False, "rows": 3, "cols": 4, "fleet": (3, 2)},
}

_STANDARD_NAMES = ("Carrier", "Battleship", "Destroyer", "Submarine", "Patrol Boat")
# Any other option is stored only if it is used, so that other games' files stay as they are.
_ALWAYS_STORED = ("rows", "cols", "fleet", "sonar", "reposition", "volley", "sunk_report")


@dataclass(frozen=True, eq=False)
class Rules(Options):
    """The options of a game. Impossible ones raise `ValueError`.

    Attributes:
        rows: 2 to 26.
        cols: 2 to 26.
        fleet: 1 to 20 ship lengths.
        sonar: `True` for unlimited pings, `False` or 0 for none, or a number for each player.
        reposition: Whether each player may move one ship, once.
        volley: `True` gives a turn one shot for each of the player's ships afloat, a number that
            many shots, and `False` or 0 one.
        sunk_report: `"cells"` names a sunk ship and its cells; `"flag"` says only "sunk".
        placement: Whether the players place their fleets, by moves, before the first turn.
        touching: Whether ships may touch. If not, they can't even at a corner.
        extra_shot: Whether a hit earns another shot.
    """

    def __post_init__(self) -> None:
        checked = {
            "rows": whole_number("rows", self.rows, 2, MAX_SIDE),
            "cols": whole_number("cols", self.cols, 2, MAX_SIDE),
            "fleet": _lengths(self.fleet),
            "sonar": _switch_or_count("sonar", self.sonar, MAX_PINGS),
            "volley": _switch_or_count("volley", self.volley, MAX_VOLLEY),
        }
        for name in ("reposition", "placement", "touching", "extra_shot"):
            checked[name] = _switch(name, getattr(self, name))
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.sunk_report not in ("cells", "flag"):
            raise unknown("sunk_report", self.sunk_report, ("cells", "flag"))
        self._check_room()

    def __str__(self) -> str:
        """The nearest preset, then the options that differ from it: `mini with volley=3`."""
        preset = min(PRESETS, key=lambda name: len(self._changes_from(name)))
        changes = ", ".join(self._changes_from(preset))
        return f"{preset} with {changes}" if changes else preset

    @classmethod
    def of(cls, rules: "str | Rules | Mapping[str, Any]" = "salvo", /, **options: Any) -> "Rules":
        """A preset by name, other rules, or their JSON form, with `options` on top."""
        if isinstance(rules, Rules):
            if not options:
                return rules
            base: Mapping[str, Any] = asdict(rules)
        elif isinstance(rules, Mapping):
            base = rules
        elif isinstance(rules, str) and rules.lower() in PRESETS:
            base = PRESETS[rules.lower()]
        else:
            raise unknown("preset", rules, PRESETS)
        values = {**base, **options}
        for name in values:
            if name not in OPTIONS:
                raise unknown_keyword(name, OPTIONS)
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        """The options as JSON values. `Rules.of(**values)` reads them back."""
        values = {**asdict(self), "fleet": list(self.fleet)}
        return {
            name: value
            for name, value in values.items()
            if name in _ALWAYS_STORED or value != getattr(Options, name)
        }

    @property
    def action_count(self) -> int:
        return self.actions.count

    @property
    def ship_names(self) -> tuple[str, ...]:
        if self.fleet == STANDARD_FLEET:
            return _STANDARD_NAMES
        return tuple(f"Ship {number}" for number in range(1, len(self.fleet) + 1))

    def _changes_from(self, preset: str) -> list[str]:
        # Compared as text, because Python holds 1 equal to True.
        theirs = _settings(Options(**PRESETS[preset]))
        return [setting for setting in _settings(self) if setting not in theirs]

    def _check_room(self) -> None:
        board = f"a {self.rows}x{self.cols} board"
        if max(self.fleet) > max(self.rows, self.cols):
            raise ValueError(f"A ship of length {max(self.fleet)} doesn't fit on {board}.")
        if sum(self.fleet) > self.cells:
            raise ValueError(f"The fleet needs {sum(self.fleet)} cells; {board} has {self.cells}.")
        if not self._has_the_area() or not can_sample(self):
            apart = "" if self.touching else " without touching"
            raise ValueError(
                f"The fleet {self.fleet} can't be laid out on {board}{apart}, or is too dense to "
                "sample. Use fewer or shorter ships, or a larger board."
            )

    def _has_the_area(self) -> bool:
        """A quick test that spares the sampler's long search where ships can't keep apart."""
        # Each ship takes a margin to its right and below it, and so does the board.
        with_margins = sum(2 * (length + 1) for length in self.fleet)
        return self.touching or with_margins <= (self.rows + 1) * (self.cols + 1)


def _settings(options: Options) -> list[str]:
    return [f"{name}={getattr(options, name)}" for name in OPTIONS]


def _lengths(fleet: Any) -> tuple[int, ...]:
    is_list = isinstance(fleet, list | tuple) or (isinstance(fleet, np.ndarray) and fleet.ndim == 1)
    if not is_list or not 1 <= len(fleet) <= MAX_SHIPS:
        raise ValueError(f"fleet must list 1 to {MAX_SHIPS} ship lengths, not {fleet!r}.")
    return tuple(whole_number("A ship's length", length, 1, MAX_SIDE) for length in fleet)


def _switch_or_count(name: str, value: Any, most: int) -> bool | int:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    count = whole_number(f"{name}, unless True or False,", value, 0, most)
    return False if count == 0 else count


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
