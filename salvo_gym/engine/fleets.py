"""Fleets as users write them: checked, drawn at random, and turned into cells."""

from collections.abc import Iterable
from itertools import product
from typing import Any, Literal, TypeAlias

import numpy as np

from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.kernels.keys import FLEET
from salvo_gym.engine.kernels.sampling import sample_placements
from salvo_gym.engine.kernels.state import HORIZONTAL, VERTICAL
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed

Cell: TypeAlias = tuple[int, int]
Placement: TypeAlias = tuple[int, int, Literal["H", "V"]]
Fleet: TypeAlias = tuple[Placement, ...]

_ORIENTATIONS: dict[str, Literal["H", "V"]] = {
    "h": "H",
    "horizontal": "H",
    "across": "H",
    "v": "V",
    "vertical": "V",
    "down": "V",
}


def random_fleet(rules: str | Rules, seed: int) -> Fleet:
    """A fleet drawn uniformly from all legal ones: player 0's in the game with that seed."""
    rules = Rules.of(rules)
    key = derive_seed(check_seed(seed), FLEET)
    [codes] = sample_placements(rules, key, 1).tolist()
    return decode_fleet(rules, codes)


def ship_cells(placement: Placement, length: int) -> list[Cell]:
    """The cells that a ship covers, in row-major order."""
    row, col, orientation = placement
    if orientation == "H":
        return [(row, col + step) for step in range(length)]
    return [(row + step, col) for step in range(length)]


def check_fleet(rules: Rules, fleet: Any) -> Fleet:
    """`fleet` in its plain form, or a `ValueError` that names the ship at fault."""
    if not is_sequence(fleet) or len(fleet) != len(rules.fleet):
        raise ValueError(
            f"A fleet must list {len(rules.fleet)} placements, one for each of the ship lengths "
            f"{rules.fleet}, not {fleet!r:.200}."
        )
    placements = []
    owners: dict[Cell, int] = {}
    for ship, (given, length) in enumerate(zip(fleet, rules.fleet, strict=True)):
        placement = check_placement(rules, ship, given, f"Ship {ship}")
        for row, col in ship_cells(placement, length):
            if row >= rules.rows or col >= rules.cols:
                raise ValueError(f"Ship {ship}, of length {length}, leaves the grid from {given}.")
            if owners.setdefault((row, col), ship) != ship:
                raise ValueError(f"Ships {owners[row, col]} and {ship} overlap at {(row, col)}.")
            if rules.touching:
                continue
            for near in _around(row, col):
                if owners.get(near, ship) != ship:
                    raise ValueError(f"Ships {owners[near]} and {ship} touch at {(row, col)}.")
        placements.append(placement)
    return tuple(placements)


def check_placement(rules: Rules, ship: int, placement: Any, owner: str) -> Placement:
    """`placement` in its plain form. A refusal begins with `owner`, such as "Ship 2"."""
    cell = None
    orientation = None
    if is_sequence(placement) and len(placement) == 3:
        cell = placement[:2]
        orientation = _ORIENTATIONS.get(str(placement[2]).strip().lower())
    if orientation is None:
        raise ValueError(f'{owner} needs a placement (row, col, "H" | "V"), not {placement!r:.80}.')
    row, col = check_cell(rules, cell, owner)
    if rules.fleet[ship] == 1:  # A single cell has one placement, which counts as horizontal.
        orientation = "H"
    return row, col, orientation


def check_cell(rules: Rules, cell: Any, owner: str) -> Cell:
    if not is_sequence(cell) or len(cell) != 2:
        raise ValueError(f"{owner} needs a cell (row, col), not {cell!r:.80}.")
    row, col = map(_int_if_whole, cell)
    return (
        whole_number(f"{owner}'s row", row, 0, rules.rows - 1),
        whole_number(f"{owner}'s column", col, 0, rules.cols - 1),
    )


def encode_cell(rules: Rules, cell: Cell) -> int:
    row, col = cell
    return row * rules.cols + col


def encode_placement(rules: Rules, placement: Placement) -> int:
    """The code that kernels use: `2 * top-left cell + orientation`."""
    row, col, orientation = placement
    start = encode_cell(rules, (row, col))
    return 2 * start + (VERTICAL if orientation == "V" else HORIZONTAL)


def encode_fleet(rules: Rules, fleet: Fleet) -> list[int]:
    return [encode_placement(rules, placement) for placement in fleet]


def decode_placement(rules: Rules, code: int) -> Placement:
    row, col = divmod(code >> 1, rules.cols)
    return row, col, "V" if code & 1 else "H"


def decode_fleet(rules: Rules, codes: Iterable[int]) -> Fleet:
    return tuple(decode_placement(rules, code) for code in codes)


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _int_if_whole(value: Any) -> Any:
    """Spreadsheets and other languages write 3 as 3.0."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return int(value)
    return value


def _around(row: int, col: int) -> Iterable[Cell]:
    return product(range(row - 1, row + 2), range(col - 1, col + 2))
