"""A hunt in vain, which shows how many turns a ship would have wasted in each of its spots."""

from typing import Annotated

import numpy as np

from salvo_gym.agents.maximin.hunt import score_hunt, sharpen
from salvo_gym.agents.maximin.spots import (
    MAX_PLACEMENTS,
    STAYED,
    Group,
    Real,
    Search,
    Spots,
    rule_out,
)
from salvo_gym.engine.action_planes import pinged_cell
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, nothing, only
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.state import MAX_SHIPS, Key, Layout, Short
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit

# The misses that it takes to tell apart twice as many spots that a move shows alike.
MISSES_PER_BIT = 0.6
MAX_PLAN = 128

_RESOLUTION = 1 << 30


class Plan:
    """The first moves of a hunt that finds nothing."""

    actions: Annotated[list[Short], MAX_PLAN]
    length: int


class Escort:
    """Another unseen ship, which the seeker has to find as well."""

    cells: Bitboard
    group: int


class Rehearsal:
    search: Search
    plan: Plan
    escorts: Annotated[list[Escort], MAX_SHIPS]
    escort_count: int  # Of those not yet found.
    taken: Bitboard  # By all the escorts.
    escorts_found_after: int  # Wasted turns, as is the next. That and `misses` go by placement.
    found_after: Annotated[list[int], MAX_PLACEMENTS]
    misses: Annotated[list[Real], MAX_PLACEMENTS]  # From then until the ship's position is clear.
    glimpses: Annotated[list[Bitboard], MAX_PLACEMENTS]
    odds: Annotated[list[Real], MAX_PLACEMENTS]


@jit
def set_up(
    layout: Layout,
    search: Search,
    spots: Spots,
    quarry: int,
    probed: Bitboard,
    rehearsal: Rehearsal,
    left: Spots,
) -> None:
    """Prepare a hunt for the group `quarry` in which the cells `probed` have shown nothing."""
    rehearsal.search = search
    rehearsal.escort_count, rehearsal.taken = 0, nothing(layout)
    rehearsal.escorts_found_after = rehearsal.plan.length = 0
    for listed in range(search.spot_count):
        left[listed] = spots[listed]
    for listed in range(search.groups[quarry].start, search.groups[quarry].stop):
        placement = spots[listed].placement
        rehearsal.found_after[placement], rehearsal.misses[placement] = 0, 0.0
    rule_out(rehearsal.search, left, probed)


@jit
def hide_escorts(layout: Layout, quarry: int, rehearsal: Rehearsal, left: Spots, key: Key) -> None:
    """Draw a place for each unseen ship that has stayed put, except for the quarry."""
    for index in range(rehearsal.search.group_count):
        group = rehearsal.search.groups[index]
        for _ in range(int(group.unseen + 0.5) - (index == quarry) if group.role == STAYED else 0):
            listed = _draw_spot(group, left, rehearsal, fork(key, rehearsal.escort_count))
            if listed < group.stop and rehearsal.escort_count < MAX_SHIPS:
                escort = rehearsal.escorts[rehearsal.escort_count]
                escort.cells, escort.group = left[listed].cells, index
                rehearsal.escort_count += 1
                rehearsal.taken |= claimed_by(layout, escort.cells)


@jit
def rehearse(layout: Layout, quarry: int, rehearsal: Rehearsal, left: Spots, key: Key) -> None:
    """Hunt until the quarry has no spot left."""
    search, plan = rehearsal.search, rehearsal.plan
    group, wasted = search.groups[quarry], 0
    while group.start < group.stop:
        score_hunt(layout, search, left, rehearsal.odds)
        sharpen(layout, search, rehearsal.odds)
        key = fork(key, plan.length)
        action = draw(rehearsal.odds, layout.actions.attacks, key)
        if plan.length < MAX_PLAN:
            plan.actions[plan.length] = action
            plan.length += 1
        is_ping, probed = action >= layout.cells, _probed_by(layout, action)
        search.pings_left -= is_ping and search.pings_left > 0
        _note_finds(group, left, probed, wasted + is_ping, rehearsal)
        had_escorts, found = rehearsal.escort_count, _find_escorts(layout, probed, rehearsal)
        wasted += is_ping or not found
        if had_escorts:
            rehearsal.escorts_found_after = wasted + rehearsal.escort_count
        rule_out(search, left, probed | claimed_by(layout, found))


@jit
def cost(rehearsal: Rehearsal, placement: int) -> float:
    """The turns wasted. Being found costs a ship nothing while others are left to look for."""
    turns = max(rehearsal.found_after[placement], rehearsal.escorts_found_after)
    return turns + rehearsal.misses[placement]


@jit
def probed_on_the_way(layout: Layout, plan: Plan, ships: Bitboard) -> Bitboard:
    """The cells that a plan has looked at once it has come upon all those ships."""
    probed, turn = nothing(layout), 0
    while ships and turn < plan.length:
        probed |= _probed_by(layout, plan.actions[turn])
        found, turn = probed & ships, turn + 1
        while found:
            ships &= ~found
            found = beside(layout, found) & ships
    return probed


@jit
def draw(odds: Items[float], size: int, key: Key) -> int:
    """An index in proportion to its odds, or `size` if they are all 0."""
    rest = 0.0
    for index in range(size):
        rest += odds[index]
    rest *= (below(key, _RESOLUTION) + 0.5) / _RESOLUTION
    for index in range(size):
        rest -= odds[index]
        if rest < 0:
            return index
    return size


@jit
def _probed_by(layout: Layout, action: int) -> Bitboard:
    if action < layout.cells:
        return only(layout, action)
    return around(layout, only(layout, pinged_cell(layout.actions, action)))


@jit
def _draw_spot(group: Group, spots: Spots, rehearsal: Rehearsal, key: Key) -> int:
    for listed in range(group.start, group.stop):
        is_free = not spots[listed].cells & rehearsal.taken
        rehearsal.odds[listed - group.start] = spots[listed].weight * is_free
    return group.start + draw(rehearsal.odds, group.stop - group.start, key)


@jit
def _note_finds(
    group: Group, spots: Spots, probed: Bitboard, wasted: int, rehearsal: Rehearsal
) -> None:
    """Note what the quarry would have cost in each spot that a move touches."""
    finds = 0
    for listed in range(group.start, group.stop):
        rehearsal.glimpses[finds] = spots[listed].cells & probed
        finds += bool(rehearsal.glimpses[finds])
    for listed in range(group.start, group.stop):
        glimpse, placement = spots[listed].cells & probed, spots[listed].placement
        if glimpse:
            alike = 0
            for other in range(finds):
                alike += rehearsal.glimpses[other] == glimpse
            rehearsal.found_after[placement] = wasted
            rehearsal.misses[placement] = MISSES_PER_BIT * np.log2(alike) if alike > 1 else 0.0


@jit
def _find_escorts(layout: Layout, probed: Bitboard, rehearsal: Rehearsal) -> Bitboard:
    """Take the escorts that a move touches out of the hunt, and return their cells."""
    found, kept = nothing(layout), 0
    for index in range(rehearsal.escort_count):
        escort = rehearsal.escorts[index]
        if escort.cells & probed:
            found |= escort.cells
            group = rehearsal.search.groups[escort.group]
            group.unseen = max(group.unseen - 1, 0.0)
        else:
            rehearsal.escorts[kept] = escort
            kept += 1
    rehearsal.escort_count = kept
    return found
