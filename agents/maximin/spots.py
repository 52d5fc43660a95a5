"""The places where a ship may lie, given a chart, in groups of ships that can't be told apart."""

from typing import Annotated, TypeAlias

import numpy as np

from salvo_gym.engine.kernels.geometry import around, claimed_by, hull, nothing, starts_within
from salvo_gym.engine.kernels.knowledge import ruled_out
from salvo_gym.engine.kernels.state import MAX_SHIPS, ChartState, Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.rules import MAX_SIDE

Real: TypeAlias = Annotated[float, np.float64]

MAX_PLACEMENTS = 2 * MAX_SIDE**2
# A ship is where it always was. Or it is the one that moved, and has a new place and an old one.
STAYED, ARRIVED, LEFT = range(3)
ROLES = 3
# How much likelier a ship is to move at one hit from sinking than unharmed.
URGENCY = 30.0
# A ship can have left a cell that shows a miss or a wreck only if that shot came after the move.
SHOT_SINCE = 0.3
# Clues are read by this share of the prior, so that no placement is a good disguise.
TRUST = 0.3


class Prior:
    """Where one ship is taken to start. Its placements' weights average 1."""

    weights: Annotated[list[Real], MAX_PLACEMENTS]


class Spot:
    """One placement of a group's ships."""

    cells: Bitboard
    reach: Bitboard  # The centres of the pings that would find it.
    weight: Real
    placement: int
    group: int


class Group:
    """The ships of one length in one role. Its spots on no clue run from `start` to `stop`."""

    ship: int  # The first of that length.
    role: int
    afloat: int  # The ships of that length that no sinking has named.
    start: int
    stop: int
    unseen: Real  # How many of its ships are expected to lie on no clue.
    unseen_mass: Real  # The prior chance that one does so, and has escaped every ping.


class Search:
    """What a seeker is looking for."""

    groups: Annotated[list[Group], ROLES * MAX_SHIPS]
    group_count: int
    spot_count: int
    suspect_count: int
    pings_left: int


Spots: TypeAlias = Items[Spot]


@jit
def fresh_clues(layout: Layout, chart: ChartState) -> Bitboard:
    clues = chart.hits | chart.contacts
    return clues if layout.names_sunk_ships else clues | chart.sunk


@jit
def stale_clues(chart: ChartState) -> Bitboard:
    return chart.stale_hits | chart.stale_contacts


@jit
def list_spots(
    layout: Layout,
    chart: ChartState,
    priors: Items[Prior],
    search: Search,
    spots: Spots,
    suspects: Spots,
) -> None:
    """Fill `suspects` with the spots on a clue, and `spots` with the others.

    Fresh pings don't yet thin out `spots`, so that a hunt can be solved from its start.
    """
    search.group_count = search.spot_count = search.suspect_count = 0
    for role in range(ROLES if chart.ships_at_move else 1):
        for ship in range(layout.ships):
            if _first_of_length(layout, ship) == ship:
                _add_group(layout, chart, ship, role, search)
                _list_group(layout, chart, priors[ship], search, spots, suspects)


@jit
def group_of(layout: Layout, search: Search, ship: int, role: int) -> int:
    index, ship = 0, _first_of_length(layout, ship)
    while search.groups[index].role != role or search.groups[index].ship != ship:
        index += 1
    return index


@jit
def unseen_ships(search: Search) -> float:
    ships = 0.0
    for index in range(search.group_count):
        ships += search.groups[index].unseen * (search.groups[index].role != LEFT)
    return ships


@jit
def rule_out(search: Search, spots: Spots, cells: Bitboard) -> None:
    """Drop the spots that touch any of `cells`."""
    for index in range(search.group_count):
        group = search.groups[index]
        kept = group.start
        for listed in range(group.start, group.stop if group.unseen else 0):
            spots[kept] = spots[listed]  # Written always and kept sometimes, which spares a branch.
            kept += not spots[kept].cells & cells
        group.stop = kept


@jit
def _first_of_length(layout: Layout, ship: int) -> int:
    other = 0
    while layout.lengths[other] != layout.lengths[ship]:
        other += 1
    return other


@jit
def _add_group(layout: Layout, chart: ChartState, ship: int, role: int, search: Search) -> None:
    group = search.groups[search.group_count]
    search.group_count += 1
    group.ship, group.role, group.afloat = ship, role, 0
    group.start = group.stop = search.spot_count
    group.unseen = group.unseen_mass = 0.0
    for other in range(layout.ships):
        if layout.lengths[other] == layout.lengths[ship]:
            group.afloat += chart.unnamed >> other & 1


@jit
def _list_group(
    layout: Layout, chart: ChartState, prior: Prior, search: Search, spots: Spots, suspects: Spots
) -> None:
    index = search.group_count - 1
    group = search.groups[index]
    if not group.afloat and group.role != LEFT:
        return
    clues, water, cleared = _evidence_for(layout, chart, group.role)
    placements = count(layout.starts[2 * group.ship]) + count(layout.starts[2 * group.ship + 1])
    for orientation in range(2):
        starts = starts_within(layout, group.ship, orientation, ~water)
        while starts:
            placement = 2 * first(starts) + orientation
            starts = without_first(starts)
            cells = hull(layout, group.ship, placement)
            if claimed_by(layout, cells) & clues & ~cells:
                continue
            weight = prior.weights[placement]
            chance = _odds(chart, group.role, cells, weight) / placements
            if chance and not cells & clues:
                group.unseen_mass += 0.0 if cells & cleared else chance
                if group.role != LEFT:
                    _describe(layout, spots[search.spot_count], index, placement, cells, weight)
                    search.spot_count += 1
            elif chance and not cells & cleared:
                _describe(layout, suspects[search.suspect_count], index, placement, cells, chance)
                search.suspect_count += 1
    group.stop = search.spot_count


@jit
def _evidence_for(
    layout: Layout, chart: ChartState, role: int
) -> tuple[Bitboard, Bitboard, Bitboard]:
    """For a ship in that role: its clues, where it can't be, and what fresh pings add to that."""
    once_clear = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
    if role == LEFT:
        return stale_clues(chart), once_clear, nothing(layout)
    cleared = chart.scanned & ~(chart.contacts | chart.fired)
    water = chart.misses | ruled_out(layout, chart)
    if layout.names_sunk_ships or (role == ARRIVED and chart.ships_left == chart.ships_at_move):
        water |= chart.sunk
    if role == STAYED:
        return fresh_clues(layout, chart) | stale_clues(chart), water | once_clear, cleared
    return fresh_clues(layout, chart), water | chart.stale_hits, cleared


@jit
def _odds(chart: ChartState, role: int, cells: Bitboard, weight: float) -> float:
    """The odds of a spot, given its prior weight and the shots at it."""
    odds = 1.0 if role == ARRIVED else 1 + TRUST * (weight - 1)
    if role != LEFT:
        # Under flag reports, a ship holds a sinking shot just if all its cells were fired at.
        return odds if count(cells & chart.sunk) == (not cells & ~chart.fired) else 0.0
    damage = count(cells & chart.stale_hits) / max(count(cells) - 1, 1)
    odds *= URGENCY**damage * SHOT_SINCE ** count(cells & (chart.misses | chart.sunk))
    return odds if cells & ~chart.stale_hits else 0.0


@jit
def _describe(
    layout: Layout, spot: Spot, group: int, placement: int, cells: Bitboard, weight: float
) -> None:
    spot.group, spot.placement, spot.weight = group, placement, weight
    spot.cells, spot.reach = cells, around(layout, cells)
