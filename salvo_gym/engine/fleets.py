"""Fleets as users write them: checked, drawn at random, and turned into cells."""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.kernels.keys import FLEET
from salvo_gym.engine.kernels.sampling import sample_placements
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed

Cell: TypeAlias = tuple[int, int]
Placement: TypeAlias = tuple[int, int, Literal["H", "V"]]
Fleet: TypeAlias = tuple[Placement, ...]


def random_fleet(rules: str | Rules, seed: int) -> Fleet:
    """A fleet drawn uniformly from all legal ones: player 0's in the game with that seed."""
    rules, key = Rules.of(rules), derive_seed(check_seed(seed), FLEET)
    return decode_fleet(rules, sample_placements(rules, key, 1)[0].tolist())


def ship_cells(placement: Placement, length: int) -> list[Cell]:
    """The cells that a ship covers, in row-major order."""
    row, col, orientation = placement
    return [(row, col + i) if orientation == "H" else (row + i, col) for i in range(length)]


def check_fleet(rules: Rules, fleet: Any) -> Fleet:
    """`fleet` in its plain form, or a `ValueError` that names the ship at fault."""
    if not _is_sequence(fleet) or len(fleet) != len(rules.fleet):
        raise ValueError(
            f"A fleet must list {len(rules.fleet)} placements, one for each of the ship lengths "
            f"{rules.fleet}, not {fleet!r:.200}."
        )
    placements = []
    owners: dict[Cell, int] = {}
    for ship, (given, length) in enumerate(zip(fleet, rules.fleet, strict=True)):
        placement = check_placement(rules, given, f"Ship {ship}")
        for row, col in ship_cells(placement, length):
            if row >= rules.rows or col >= rules.cols:
                raise ValueError(f"Ship {ship}, of length {length}, leaves the grid from {given}.")
            if owners.setdefault((row, col), ship) != ship:
                raise ValueError(f"Ships {owners[row, col]} and {ship} overlap at {(row, col)}.")
        placements.append(placement)
    return tuple(placements)


def check_placement(rules: Rules, placement: Any, owner: str) -> Placement:
    is_triple = _is_sequence(placement) and len(placement) == 3
    orientation = str(placement[2]).strip().upper() if is_triple else None
    if orientation not in ("H", "V"):
        raise ValueError(f'{owner} needs a placement (row, col, "H" | "V"), not {placement!r:.80}.')
    return *check_cell(rules, placement[:2], owner), "H" if orientation == "H" else "V"


def check_cell(rules: Rules, cell: Any, owner: str) -> Cell:
    if not _is_sequence(cell) or len(cell) != 2:
        raise ValueError(f"{owner} needs a cell (row, col), not {cell!r:.80}.")
    return (
        whole_number(f"{owner}'s row", cell[0], 0, rules.rows - 1),
        whole_number(f"{owner}'s column", cell[1], 0, rules.cols - 1),
    )


def encode_fleet(rules: Rules, fleet: Fleet) -> list[int]:
    return [2 * (row * rules.cols + col) + (way == "V") for row, col, way in fleet]


def decode_placement(rules: Rules, code: int) -> Placement:
    row, col = divmod(code >> 1, rules.cols)
    return row, col, "V" if code & 1 else "H"


def decode_fleet(rules: Rules, codes: Iterable[int]) -> Fleet:
    return tuple(decode_placement(rules, code) for code in codes)


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
