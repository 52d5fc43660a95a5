"""Rules turned into the tables that kernels read, and sets of cells turned into arrays."""

from dataclasses import astuple
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.state import HORIZONTAL, NOBODY, UNLIMITED, VERTICAL, Layout
from salvo_gym.engine.native.bitboards import WORD_BITS, words_for
from salvo_gym.engine.native.structs import dtype_of
from salvo_gym.engine.options import Options

# The fields of `Layout` that have the name and the value of an attribute of the rules.
_COPIED = (
    "rows",
    "cols",
    "cells",
    "reposition",
    "placement",
    "touching",
    "extra_shot",
    "shot_channels",
    "ping_channels",
    "shows_has_shot",
)


def new_structs(struct: type, rules: Options, *shape: int) -> NDArray[Any]:
    """An array of zeroed structs, with sets wide enough for the board."""
    return np.zeros(shape, dtype_of(struct, words_for(rules.cells)))


def take(structs: NDArray[np.void], indices: NDArray[np.int64]) -> NDArray[np.void]:
    """`structs[indices]`, copied as raw bytes, which NumPy does far faster than field by field."""
    raw = np.dtype((np.void, structs.dtype.itemsize))
    return structs.view(raw).take(indices, axis=0).view(structs.dtype)


def to_grid(rules: Options, cells: Any) -> NDArray[np.bool_]:
    """A stored set, or an array of them, as booleans of shape `(..., rows, cols)`."""
    packed = np.ascontiguousarray(cells["words"]).view(np.uint8)
    bits = np.unpackbits(packed, axis=-1, count=rules.cells, bitorder="little")
    return bits.view(np.bool_).reshape(*packed.shape[:-1], rules.rows, rules.cols)


@lru_cache(maxsize=256)
def layout_of(rules: Options, solo: bool = False, hide_and_seek: bool = False) -> NDArray[Any]:
    """An array of one `Layout`. It is shared, so nothing may write to it."""
    layouts = new_structs(Layout, rules, 1)
    layout = layouts[0]
    _fill_shapes(layout, rules)
    _fill_opening(layout["opening"], rules, solo)
    layout["lengths"][: len(rules.fleet)] = rules.fleet
    layout["ships"] = len(rules.fleet)
    layout["longest"] = max(rules.fleet)
    layout["actions"] = astuple(rules.actions)
    layout["fixed_volley"] = 0 if rules.volley is True else max(rules.volley, 1)
    layout["sonar"] = bool(rules.sonar)
    layout["names_sunk_ships"] = rules.sunk_report == "cells"
    layout["solo"] = solo
    layout["hide_and_seek"] = hide_and_seek
    for name in _COPIED:
        layout[name] = getattr(rules, name)
    return layouts


def _fill_shapes(layout: Any, rules: Options) -> None:
    row, col = np.indices((rules.rows, rules.cols))  # Each has the shape (rows, cols).
    is_rim = np.isin(row, (0, rules.rows - 1)) | np.isin(col, (0, rules.cols - 1))
    _store(layout["board"], row >= 0)
    _store(layout["origin"], row + col == 0)
    _store(layout["has_left"], col > 0)
    _store(layout["has_right"], col < rules.cols - 1)
    _store(layout["rim"], is_rim)
    _store(layout["dark"], (row + col) % 2 == 0)
    for ship, length in enumerate(rules.fleet):
        _store(layout["shapes"][2 * ship + HORIZONTAL], (row == 0) & (col < length))
        _store(layout["shapes"][2 * ship + VERTICAL], (col == 0) & (row < length))
        _store(layout["starts"][2 * ship + HORIZONTAL], col + length <= rules.cols)
        if length > 1:  # A single cell has one placement, which counts as horizontal.
            _store(layout["starts"][2 * ship + VERTICAL], row + length <= rules.rows)


def _fill_opening(view: Any, rules: Options, solo: bool) -> None:
    every_ship = (1 << len(rules.fleet)) - 1
    for chart in (view["chart"], view["incoming"]):
        chart["unnamed"] = every_ship
        chart["ships_left"] = len(rules.fleet)
    if solo or not rules.placement:
        view["afloat"] = every_ship
        view["placed"] = len(rules.fleet)
    view["moved_ship"] = NOBODY
    view["pings_left"] = UNLIMITED if rules.sonar is True else rules.sonar
    view["enemy_pings_left"] = view["pings_left"]
    view["reposition_left"] = rules.reposition and not solo


def _store(cells: Any, grid: NDArray[np.bool_]) -> None:
    bits = np.zeros(len(cells["words"]) * WORD_BITS, np.bool_)
    bits[: grid.size] = grid.ravel()
    cells["words"] = np.packbits(bits, bitorder="little").view(np.uint64)
