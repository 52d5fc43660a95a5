"""A brain's senses, or features, for a batch of views. Under any rules, each is from 0 to 1."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from salvo_gym.agents.posterior.footprints import footprints_of
from salvo_gym.engine.charts import Charts
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import fork_seeds
from salvo_gym.engine.view import Views
from salvo_gym.players.scripted.agent import density_maps

Senses: TypeAlias = dict[str, Any]

PING_SENSES = ("bias", "focus", "unexplored", "enemy_afloat", "own_afloat", "enemy_moved")
DODGE_SENSES = (
    "bias",
    "length",
    "damage",
    "found",
    "in_danger",
    "last_ship",
    "last_chance",
    "own_afloat",
    "enemy_afloat",
    "enemy_explored",
)
HIDEOUT_SENSES = (
    "rim",
    "off_centre",
    "scanned",
    "old_contact",
    "beside_shot",
    "shots_nearby",
    "beside_ship",
    "ships_nearby",
    "vertical",
    "noise",
)

# Filters that take the mean of a cell's four neighbours, and of the 5x5 around it.
_SIDES = np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]]) / 4
_NEARBY = np.ones((1, 5, 5)) / 25


def sense_enemy_waters(views: Views) -> Senses:
    """Arrays by view."""
    chart = views.enemy_waters
    ships = len(views.rules.fleet)
    unexplored = ~_explored(chart)
    density = (density_maps(views) * unexplored).sum(axis=(1, 2))
    return {
        "bias": 1.0,
        "focus": 1 / np.maximum(density, 1),
        "unexplored": unexplored.mean(axis=(1, 2)),
        "enemy_afloat": chart.ships_left / ships,
        "own_afloat": views.own_waters.ships_left / ships,
        "enemy_moved": chart.has_moved,
    }


def sense_own_ships(views: Views) -> tuple[Senses, NDArray[np.bool_]]:
    """Arrays by view and ship, and which ships are afloat."""
    rules = views.rules
    incoming = views.own_waters
    lengths = np.array(rules.fleet)
    ships = np.arange(len(lengths))
    hulls = footprints_of(rules).cells[ships, views.placements]  # (views, ships, longest)
    hits = _sum_under(rules, incoming.fired, hulls, ships)
    explored = _explored(incoming)
    found = _sum_under(rules, explored, hulls, ships) > 0
    enemy_afloat = views.enemy_waters.ships_left[:, None]
    own_afloat = incoming.ships_left[:, None]
    enemy_shots = enemy_afloat if rules.volley is True else max(rules.volley, 1)
    in_danger = lengths - hits <= enemy_shots
    if rules.extra_shot:
        in_danger |= found
    senses = {
        "bias": 1.0,
        "length": lengths / lengths.max(),
        "damage": hits / lengths,
        "found": found,
        "in_danger": in_danger,
        "last_ship": own_afloat == 1,
        "last_chance": in_danger & (own_afloat == 1),
        "own_afloat": own_afloat / len(ships),
        "enemy_afloat": enemy_afloat / len(ships),
        "enemy_explored": explored.mean(axis=(1, 2))[:, None],
    }
    return senses, hits < lengths


def sense_hideouts(views: Views, ships: NDArray[np.intp]) -> Senses:
    """Arrays by view and placement, for one ship in each view."""
    rules = views.rules
    incoming = views.own_waters
    footprints = footprints_of(rules)
    fired = incoming.fired.astype(np.float64)
    own_hulls = footprints.cells[np.arange(len(rules.fleet)), views.placements]
    by_cell = np.zeros((len(views), rules.cells))
    np.put_along_axis(by_cell, own_hulls.reshape(len(views), -1), 1, axis=1)
    occupied = by_cell.reshape(fired.shape)
    # Each row's and each column's distance from the middle, which is 1 at the edge.
    row = abs(np.linspace(-1, 1, rules.rows))
    col = abs(np.linspace(-1, 1, rules.cols))
    grids = {
        "rim": np.broadcast_to(np.maximum.outer(row, col) == 1, fired.shape),
        "off_centre": np.broadcast_to(np.add.outer(row, col) / 2, fired.shape),
        "scanned": incoming.scanned,
        "old_contact": incoming.contacts,
        "beside_shot": ndimage.correlate(fired, _SIDES, mode="constant"),
        "shots_nearby": ndimage.correlate(fired, _NEARBY, mode="constant"),
        "beside_ship": ndimage.correlate(occupied, _SIDES, mode="constant"),
        "ships_nearby": ndimage.correlate(occupied, _NEARBY, mode="constant"),
    }

    # A placement's sense is the mean of a grid over its cells.
    hulls = footprints.cells[ships]  # (views, placements, longest)
    lengths = np.array(rules.fleet)[ships, None]
    senses: Senses = {
        name: _sum_under(rules, grid, hulls, ships[:, None]) / lengths
        for name, grid in grids.items()
    }
    placements = np.arange(2 * rules.cells)
    senses["vertical"] = placements % 2
    senses["noise"] = fork_seeds(views.seeds[:, None], placements) / 2**64
    return senses


def _explored(charts: Charts) -> NDArray[np.bool_]:
    return charts.fired | charts.scanned


def _sum_under(rules: Rules, grids: NDArray[Any], hulls: Any, ships: Any) -> NDArray[Any]:
    """Sum each view's grid over its `hulls`, shape `(views, n, longest)`, which are of `ships`."""
    values = np.take_along_axis(grids.reshape(len(grids), 1, -1), hulls, axis=2)
    # A short ship's hull is padded with repeats of its last cell.
    is_real = np.arange(max(rules.fleet)) < np.array(rules.fleet)[ships, None]
    return np.asarray((values * is_real).sum(axis=2))
