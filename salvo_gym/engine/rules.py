"""The options of a game, checked when they are made, and the presets."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np

from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.kernels.sampling import can_sample
from salvo_gym.engine.kernels.state import MAX_SHIPS

MAX_SIDE = 26
MAX_PINGS = 1_000_000
STANDARD_FLEET = (5, 4, 3, 3, 2)
_STANDARD_NAMES = ("Carrier", "Battleship", "Destroyer", "Submarine", "Patrol Boat")

PRESETS: dict[str, dict[str, Any]] = {
    "salvo": {},
    "classic": {"sonar": False, "reposition": False},
    "competition": {"sonar": False, "reposition": False, "sunk_report": "flag"},
    "mini": {"rows": 6, "cols": 6, "fleet": (3, 2, 2)},
}


@dataclass(frozen=True, eq=False)
class Rules:
    """The options of a game. Impossible ones raise `ValueError`.

    Attributes:
        rows: 2 to 26.
        cols: 2 to 26.
        fleet: 1 to 20 ship lengths, each at least 2.
        sonar: `True` for unlimited pings, `False` or 0 for none, or a number for each player.
        reposition: Whether each player may move one ship, once.
        volley: Whether a turn has one shot for each of the player's ships afloat.
        sunk_report: `"cells"` names a sunk ship and its cells; `"flag"` says only "sunk".
    """

    rows: int = 10
    cols: int = 10
    fleet: tuple[int, ...] = STANDARD_FLEET
    sonar: bool | int = True
    reposition: bool = True
    volley: bool = False
    sunk_report: Literal["cells", "flag"] = "cells"

    def __post_init__(self) -> None:
        checked = {
            "rows": whole_number("rows", self.rows, 2, MAX_SIDE),
            "cols": whole_number("cols", self.cols, 2, MAX_SIDE),
            "fleet": _lengths(self.fleet),
            "sonar": _pings(self.sonar),
            "reposition": _switch("reposition", self.reposition),
            "volley": _switch("volley", self.volley),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.sunk_report not in ("cells", "flag"):
            raise unknown("sunk_report", self.sunk_report, ("cells", "flag"))
        self._check_room()

    @classmethod
    def of(cls, rules: "str | Rules" = "salvo", /, **options: Any) -> "Rules":
        """A preset by name, or other rules, with `options` on top."""
        if isinstance(rules, Rules):
            if not options:
                return rules
            base = asdict(rules)
        elif isinstance(rules, str) and rules.lower() in PRESETS:
            base = PRESETS[rules.lower()]
        else:
            raise unknown("preset", rules, PRESETS)
        names = [field.name for field in fields(cls)]
        for name in options:
            if name not in names:
                raise unknown("option", name, names)
        return cls(**{**base, **options})

    def to_json(self) -> dict[str, Any]:
        """The options as JSON values. `Rules.of(**values)` reads them back."""
        return {**asdict(self), "fleet": list(self.fleet)}

    @property
    def cells(self) -> int:
        return self.rows * self.cols

    @property
    def action_count(self) -> int:
        return (1 + bool(self.sonar) + 2 * len(self.fleet) * self.reposition) * self.cells

    @property
    def ship_names(self) -> tuple[str, ...]:
        if self.fleet == STANDARD_FLEET:
            return _STANDARD_NAMES
        return tuple(f"Ship {number}" for number in range(1, len(self.fleet) + 1))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        # Python holds 1 equal to True, but one ping is not unlimited pings.
        return (*vars(self).values(), self.sonar is True)

    def _check_room(self) -> None:
        board = f"a {self.rows}x{self.cols} board"
        if max(self.fleet) > max(self.rows, self.cols):
            raise ValueError(f"A ship of length {max(self.fleet)} doesn't fit on {board}.")
        if sum(self.fleet) > self.cells:
            raise ValueError(f"The fleet needs {sum(self.fleet)} cells; {board} has {self.cells}.")
        if not can_sample(self):
            raise ValueError(
                f"The fleet {self.fleet} can't be laid out on {board}, or is too dense to sample. "
                "Use fewer or shorter ships, or a larger board."
            )


def _lengths(fleet: Any) -> tuple[int, ...]:
    is_list = isinstance(fleet, list | tuple) or (isinstance(fleet, np.ndarray) and fleet.ndim == 1)
    if not is_list or not 1 <= len(fleet) <= MAX_SHIPS:
        raise ValueError(f"fleet must list 1 to {MAX_SHIPS} ship lengths, not {fleet!r}.")
    return tuple(whole_number("A ship's length", length, 2, MAX_SIDE) for length in fleet)


def _pings(sonar: Any) -> bool | int:
    if isinstance(sonar, bool | np.bool_):
        return bool(sonar)
    return whole_number("sonar, unless True or False,", sonar, 0, MAX_PINGS) or False


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
