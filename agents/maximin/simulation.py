"""Simulates a search that never finds its target, and notes when it rules out each placement."""

from typing import Annotated

import numpy as np

from salvo_gym.agents.inference.evidence import THROUGHOUT
from salvo_gym.agents.inference.scenario import MAX_PLACEMENTS, Group
from salvo_gym.agents.inference.weights import Real, fraction
from salvo_gym.agents.maximin.search import SearchState, rule_out, score_attacks, sharpen
from salvo_gym.engine.action_planes import pinged_cell
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, nothing, only
from salvo_gym.engine.kernels.keys import fork
from salvo_gym.engine.kernels.state import MAX_SHIPS, Key, Layout, Short
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit

# Once an attack has found a ship, it takes this many misses to halve the placements that would have
# looked the same. Set by hand.
MISSES_PER_BIT = 0.6
# The attacks that a plan keeps. Set by hand: only sonar searches are kept, and they are short.
MAX_PLAN = 128


class Plan:
    """The first attacks of a search that finds nothing."""

    actions: Annotated[list[Short], MAX_PLAN]
    length: int


class OtherShip:
    """Another unseen ship, which the seeker has to find as well."""

    cells: Bitboard
    group: int


class Simulation:
    search: SearchState
    plan: Plan
    others: Annotated[list[OtherShip], MAX_SHIPS]
    other_count: int  # Of those not yet found.
    taken: Bitboard  # By all the other ships.
    others_found_after: int  # The turns wasted until the last of them is found.
    # By the target's placement: the turns wasted until it is found,
    found_after: Annotated[list[int], MAX_PLACEMENTS]
    # and the misses from then until its position is clear.
    misses: Annotated[list[Real], MAX_PLACEMENTS]
    # Scratch space.
    overlaps: Annotated[list[Bitboard], MAX_PLACEMENTS]
    odds: Annotated[list[Real], MAX_PLACEMENTS]


@jit
def set_up(
    layout: Layout, search: SearchState, target: int, searched: Bitboard, simulation: Simulation
) -> None:
    """Prepare a search for the group `target` in which the cells `searched` have shown nothing."""
    rule_out(search, searched, simulation.search)
    simulation.plan.length = 0
    simulation.other_count = 0
    simulation.taken = nothing(layout)
    simulation.others_found_after = 0
    group = search.groups[target]
    for listed in range(group.start, group.stop):
        placement = search.candidates[listed].placement
        simulation.found_after[placement] = 0
        simulation.misses[placement] = 0.0


@jit
def hide_other_ships(layout: Layout, target: int, simulation: Simulation, key: Key) -> None:
    """Draw a place for each unseen ship that has stayed put, except for the target."""
    search = simulation.search
    for index in range(search.group_count):
        group = search.groups[index]
        if group.eras != THROUGHOUT:
            continue
        ships = int(group.unseen + 0.5)
        if index == target:
            ships -= 1
        for _ in range(ships):
            listed = _draw_candidate(group, simulation, fork(key, simulation.other_count))
            if listed < group.stop and simulation.other_count < MAX_SHIPS:
                other = simulation.others[simulation.other_count]
                other.cells = search.candidates[listed].cells
                other.group = index
                simulation.other_count += 1
                simulation.taken |= claimed_by(layout, other.cells)


@jit
def simulate_search(layout: Layout, target: int, simulation: Simulation, key: Key) -> None:
    """Attack until the target has no placement left."""
    search = simulation.search
    plan = simulation.plan
    group = search.groups[target]
    wasted_turns = 0
    while group.start < group.stop:
        score_attacks(layout, search, simulation.odds)
        sharpen(layout, search, simulation.odds)
        key = fork(key, plan.length)
        action = draw(simulation.odds, layout.actions.attacks, key)
        if plan.length < MAX_PLAN:
            plan.actions[plan.length] = action
            plan.length += 1

        searched = _cells_of(layout, action)
        is_ping = action >= layout.cells
        if is_ping:  # It wastes the turn whatever it finds.
            wasted_turns += 1
            if search.pings_left > 0:
                search.pings_left -= 1
        _note_finds(group, searched, wasted_turns, simulation)

        had_others = simulation.other_count > 0
        found = _find_other_ships(layout, searched, simulation)
        if not is_ping and not found:
            wasted_turns += 1
        if had_others:  # Each that is still unseen will take at least one more turn.
            simulation.others_found_after = wasted_turns + simulation.other_count
        rule_out(search, searched | claimed_by(layout, found), search)


@jit
def cost(simulation: Simulation, placement: int) -> float:
    """The turns wasted, with the target in that placement, until every ship has been found."""
    turns = max(simulation.found_after[placement], simulation.others_found_after)
    return turns + simulation.misses[placement]


@jit
def searched_on_the_way(layout: Layout, plan: Plan, ships: Bitboard) -> Bitboard:
    """The cells that a plan has searched by the time it has found all the ships on `ships`."""
    searched = nothing(layout)
    turn = 0
    while ships and turn < plan.length:
        searched |= _cells_of(layout, plan.actions[turn])
        turn += 1
        found = searched & ships
        while found:  # Finding one cell finds its whole ship, and any that lie against it.
            ships &= ~found
            found = beside(layout, found) & ships
    return searched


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
def _cells_of(layout: Layout, action: int) -> Bitboard:
    if action < layout.cells:
        return only(layout, action)
    return around(layout, only(layout, pinged_cell(layout.actions, action)))


@jit
def _draw_candidate(group: Group, simulation: Simulation, key: Key) -> int:
    """The index of a candidate that avoids the other ships, or `group.stop` if there is none."""
    for listed in range(group.start, group.stop):
        candidate = simulation.search.candidates[listed]
        is_taken = candidate.cells & simulation.taken
        simulation.odds[listed - group.start] = 0.0 if is_taken else candidate.weight
    return group.start + draw(simulation.odds, group.stop - group.start, key)


@jit
def _note_finds(group: Group, searched: Bitboard, turns: int, simulation: Simulation) -> None:
    """Note what the target would have cost in each placement that an attack touches."""
    candidates = simulation.search.candidates
    finds = 0
    for listed in range(group.start, group.stop):
        # Written always and kept sometimes, which spares a branch.
        overlap = candidates[listed].cells & searched
        simulation.overlaps[finds] = overlap
        finds += int(bool(overlap))
    for listed in range(group.start, group.stop):
        overlap = candidates[listed].cells & searched
        if not overlap:
            continue
        alike = 0
        for other in range(finds):
            if simulation.overlaps[other] == overlap:
                alike += 1
        placement = candidates[listed].placement
        simulation.found_after[placement] = turns
        simulation.misses[placement] = MISSES_PER_BIT * np.log2(alike) if alike > 1 else 0.0


@jit
def _find_other_ships(layout: Layout, searched: Bitboard, simulation: Simulation) -> Bitboard:
    """Take the other ships that an attack touches out of the search, and return their cells."""
    found = nothing(layout)
    kept = 0
    for index in range(simulation.other_count):
        other = simulation.others[index]
        if other.cells & searched:
            found |= other.cells
            group = simulation.search.groups[other.group]
            group.unseen = max(group.unseen - 1, 0.0)
        else:
            simulation.others[kept] = other
            kept += 1
    simulation.other_count = kept
    return found
