"""Fleets laid out the way people do it: spaced out, along the edges or bunched together."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.fleets import Fleet, decode_fleet, random_fleet
from salvo_gym.engine.kernels.geometry import around, beside, hull, nothing
from salvo_gym.engine.kernels.keys import FLEET
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.sampling import sample_placements
from salvo_gym.engine.kernels.state import Layout
from salvo_gym.engine.native.arrays import Array, Items
from salvo_gym.engine.native.bitboards import count
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed

FleetStyle: TypeAlias = Callable[[Rules, int], Fleet]

_SPACED, _EDGES, _CLUSTERED = range(3)
_CANDIDATES = 256


def _best_fleet(style: int, rules: Rules, seed: int) -> Fleet:
    """The first of some uniform fleets that scores highest for the style."""
    fleets = sample_placements(rules, derive_seed(check_seed(seed), FLEET), _CANDIDATES)
    scores = np.empty(_CANDIDATES, np.int64)
    _score_fleets(layout_of(rules), style, fleets, scores)
    return decode_fleet(rules, fleets[scores.argmax()].tolist())


FLEET_STYLES: dict[str, FleetStyle] = {
    "uniform": random_fleet,
    "spaced": partial(_best_fleet, _SPACED),
    "edges": partial(_best_fleet, _EDGES),
    "clustered": partial(_best_fleet, _CLUSTERED),
}


def fleet_style(style: str | FleetStyle) -> FleetStyle:
    """A function from `(rules, seed)` to a fleet, by name. Such a function passes through."""
    if callable(style):
        return style
    if not isinstance(style, str) or style not in FLEET_STYLES:
        raise unknown("fleet style", style, FLEET_STYLES)
    return FLEET_STYLES[style]


@jit
def _score(layout: Layout, style: int, placements: Items[int]) -> int:
    occupied = nothing(layout)
    touching = 0  # How many cells share a side with an earlier ship.
    for ship in range(layout.ships):
        cells = hull(layout, ship, placements[ship])
        touching += count(beside(layout, cells) & occupied)
        occupied |= cells
    if style == _SPACED:
        return -touching
    if style == _EDGES:
        return int(count(occupied & layout.rim))
    spread = count(around(layout, occupied) & ~layout.rim)
    return touching - int(spread)


@entry
def _score_fleets(
    layouts: Array[Layout], style: int, fleets: Array[int], scores: Array[int]
) -> None:
    for index in range(len(fleets)):
        scores[index] = _score(item(layouts, 0), style, items(fleets, index))
