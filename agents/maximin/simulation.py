"""Simulates a search that never finds its target, and notes when it rules out each placement."""

from typing import Annotated

import numpy as np

from salvo_gym.agents.inference.evidence import THROUGHOUT
from salvo_gym.agents.inference.scenario import MAX_PLACEMENTS, Group
from salvo_gym.agents.inference.weights import Real, fraction
from salvo_gym.agents.maximin.hunt import score_hunt, sharpen
from salvo_gym.agents.maximin.search import Search, rule_out
from salvo_gym.engine.action_planes import pinged_cell
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, nothing, only
from salvo_gym.engine.kernels.keys import fork
from salvo_gym.engine.kernels.state import MAX_SHIPS, Key, Layout, Short
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit

# The misses that it takes to halve the placements that a move shows alike. Set by hand.
MISSES_PER_BIT = 0.6
# The moves that a plan keeps. Set by hand: only hunts by sonar are kept, and they are short.
MAX_PLAN = 128


class Plan:
    """The first moves of a hunt that finds nothing."""

    actions: Annotated[list[Short], MAX_PLAN]
    length: int


class OtherShip:
    """Another unseen ship, which the seeker has to find as well."""

    cells: Bitboard
    group: int


class Simulation:
    search: Search
    plan: Plan
    others: Annotated[list[OtherShip], MAX_SHIPS]
    other_count: int  # Of those not yet found.
    taken: Bitboard  # By all the other ships.
    others_found_after: int  # Wasted turns, as is the next. That and `misses` go by placement.
    found_after: Annotated[list[int], MAX_PLACEMENTS]
    misses: Annotated[list[Real], MAX_PLACEMENTS]  # From then until the ship's position is clear.
    overlaps: Annotated[list[Bitboard], MAX_PLACEMENTS]
    odds: Annotated[list[Real], MAX_PLACEMENTS]


@jit
def set_up(
    layout: Layout, search: Search, target: int, probed: Bitboard, simulation: Simulation
) -> None:
    """Prepare a hunt for the group `target` in which the cells `probed` have shown nothing."""
    rule_out(search, probed, simulation.search)
    simulation.other_count, simulation.taken = 0, nothing(layout)
    simulation.others_found_after = simulation.plan.length = 0
    for listed in range(search.groups[target].start, search.groups[target].stop):
        placement = search.candidates[listed].placement
        simulation.found_after[placement], simulation.misses[placement] = 0, 0.0


@jit
def hide_other_ships(layout: Layout, target: int, simulation: Simulation, key: Key) -> None:
    """Draw a place for each unseen ship that has stayed put, except for the target."""
    search = simulation.search
    for index in range(search.group_count):
        group = search.groups[index]
        ships = int(group.unseen + 0.5) - (index == target) if group.eras == THROUGHOUT else 0
        for _ in range(ships):
            listed = _draw_candidate(group, simulation, fork(key, simulation.other_count))
            if listed < group.stop and simulation.other_count < MAX_SHIPS:
                other = simulation.others[simulation.other_count]
                other.cells, other.group = search.candidates[listed].cells, index
                simulation.other_count += 1
                simulation.taken |= claimed_by(layout, other.cells)


@jit
def simulate_search(layout: Layout, target: int, simulation: Simulation, key: Key) -> None:
    """Hunt until the target has no placement left."""
    search, plan = simulation.search, simulation.plan
    group, wasted = search.groups[target], 0
    while group.start < group.stop:
        score_hunt(layout, search, simulation.odds)
        sharpen(layout, search, simulation.odds)
        key = fork(key, plan.length)
        action = draw(simulation.odds, layout.actions.attacks, key)
        if plan.length < MAX_PLAN:
            plan.actions[plan.length] = action
            plan.length += 1
        is_ping, probed = action >= layout.cells, _probed_by(layout, action)
        search.pings_left -= is_ping and search.pings_left > 0
        _note_finds(group, probed, wasted + is_ping, simulation)
        had_others, found = simulation.other_count, _find_other_ships(layout, probed, simulation)
        wasted += is_ping or not found
        if had_others:
            simulation.others_found_after = wasted + simulation.other_count
        rule_out(search, probed | claimed_by(layout, found), search)


@jit
def cost(simulation: Simulation, placement: int) -> float:
    """The turns wasted. Being found costs a ship nothing while others are left to look for."""
    turns = max(simulation.found_after[placement], simulation.others_found_after)
    return turns + simulation.misses[placement]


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
    rest *= fraction(key)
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
def _draw_candidate(group: Group, simulation: Simulation, key: Key) -> int:
    candidates = simulation.search.candidates
    for listed in range(group.start, group.stop):
        is_free = not candidates[listed].cells & simulation.taken
        simulation.odds[listed - group.start] = candidates[listed].weight * is_free
    return group.start + draw(simulation.odds, group.stop - group.start, key)


@jit
def _note_finds(group: Group, probed: Bitboard, wasted: int, simulation: Simulation) -> None:
    """Note what the target would have cost in each placement that a move touches."""
    candidates, finds = simulation.search.candidates, 0
    for listed in range(group.start, group.stop):
        simulation.overlaps[finds] = candidates[listed].cells & probed
        finds += bool(simulation.overlaps[finds])
    for listed in range(group.start, group.stop):
        overlap, placement = candidates[listed].cells & probed, candidates[listed].placement
        if overlap:
            alike = 0
            for other in range(finds):
                alike += simulation.overlaps[other] == overlap
            simulation.found_after[placement] = wasted
            simulation.misses[placement] = MISSES_PER_BIT * np.log2(alike) if alike > 1 else 0.0


@jit
def _find_other_ships(layout: Layout, probed: Bitboard, simulation: Simulation) -> Bitboard:
    """Take the other ships that a move touches out of the hunt, and return their cells."""
    found, kept = nothing(layout), 0
    for index in range(simulation.other_count):
        other = simulation.others[index]
        if other.cells & probed:
            found |= other.cells
            group = simulation.search.groups[other.group]
            group.unseen = max(group.unseen - 1, 0.0)
        else:
            simulation.others[kept] = other
            kept += 1
    simulation.other_count = kept
    return found
