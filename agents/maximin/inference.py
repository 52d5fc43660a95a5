"""Which ships account for the clues on a chart: a depth-first list of every explanation.

The ships that an explanation leaves over are taken to be independent of each other. That keeps the
list short, and leaves a hunt that the solver can rehearse quickly.
"""

from typing import Annotated

from salvo_gym.agents.maximin.spots import (
    ARRIVED,
    LEFT,
    ROLES,
    STAYED,
    Real,
    Search,
    Spots,
    fresh_clues,
    group_of,
    stale_clues,
)
from salvo_gym.engine.kernels.geometry import claimed_by, nothing, only
from salvo_gym.engine.kernels.state import MAX_SHIPS, ChartState, Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.jit import jit

# A partial explanation is dropped if it weighs less than this share of the best whole one.
NEGLIGIBLE = 1e-3
# The most ships that are tried on clues, for each guess at which ship moved.
STEPS = 3000


class Step:
    """An explanation's first few ships."""

    covered_before: Bitboard  # Before the enemy's reposition.
    covered_after: Bitboard
    weight: Real  # With each ship still to place at its group's ceiling.
    cursor: int  # The suspects before this one have been tried as the next ship.


class Explanations:
    path: Annotated[list[Step], MAX_SHIPS + 2]
    unplaced: Annotated[list[int], ROLES * MAX_SHIPS]  # By group, at the end of the path.
    ceilings: Annotated[list[Real], ROLES * MAX_SHIPS]  # The most that one more ship can weigh.
    best: Real
    total: Real


@jit
def explain(
    layout: Layout,
    chart: ChartState,
    search: Search,
    suspects: Spots,
    state: Explanations,
    known: Items[float],
) -> bool:
    """Set each group's `unseen`, and each cell's chance of a ship that lies on a clue.

    Return whether any explanation was found.
    """
    state.best = state.total = 0.0
    for cell in range(layout.cells):
        known[cell] = 0.0
    for index in range(search.group_count):
        state.ceilings[index] = search.groups[index].unseen_mass
    for index in range(search.suspect_count):
        group = suspects[index].group
        state.ceilings[group] = max(state.ceilings[group], suspects[index].weight)

    for mover in range(layout.ships if chart.ships_at_move else 1):
        twins = _twins(layout, chart, mover)
        if twins:
            state.path[0].weight = twins * _suppose(layout, chart, search, mover, state)
            _walk(layout, chart, search, suspects, state, known)
    if not state.total:
        return False
    for cell in range(layout.cells):
        known[cell] /= state.total
    for index in range(search.group_count):
        search.groups[index].unseen /= state.total
    return True


@jit
def _twins(layout: Layout, chart: ChartState, ship: int) -> int:
    """How many ships the chart can't tell from this one, or 0 unless it is the first of them."""
    twins = 0
    for other in range(layout.ships):
        is_as_named = chart.unnamed >> other & 1 == chart.unnamed >> ship & 1
        if layout.lengths[other] == layout.lengths[ship] and is_as_named:
            if other < ship:
                return 0
            twins += 1
    return twins


@jit
def _suppose(
    layout: Layout, chart: ChartState, search: Search, mover: int, state: Explanations
) -> float:
    """Set out the ships to place if `mover` is the one that moved. Return the root's weight."""
    for index in range(search.group_count):
        group = search.groups[index]
        state.unplaced[index] = group.afloat if group.role == STAYED else 0
    weight = 1.0
    if chart.ships_at_move:
        state.unplaced[group_of(layout, search, mover, LEFT)] = 1
        if chart.unnamed >> mover & 1:
            state.unplaced[group_of(layout, search, mover, STAYED)] -= 1
            state.unplaced[group_of(layout, search, mover, ARRIVED)] = 1
        else:  # The chance that it sank since the move, and not before.
            weight = (chart.ships_at_move - chart.ships_left) / (layout.ships - chart.ships_left)
    for index in range(search.group_count):
        weight *= state.ceilings[index] ** state.unplaced[index]
    return weight


@jit
def _walk(
    layout: Layout,
    chart: ChartState,
    search: Search,
    suspects: Spots,
    state: Explanations,
    known: Items[float],
) -> None:
    root = state.path[0]
    root.covered_before = root.covered_after = nothing(layout)
    root.cursor = depth = steps = 0
    while depth >= 0 and steps < STEPS and root.weight:
        step = state.path[depth]
        clue, barred_role = _open_clue(layout, chart, step)
        if not clue:
            _record(search, suspects, state, depth, known)
        elif _place_next(layout, search, suspects, state, depth, clue, barred_role):
            depth, steps = depth + 1, steps + 1
            continue
        depth -= 1
        if depth >= 0:
            state.unplaced[suspects[state.path[depth].cursor - 1].group] += 1


@jit
def _open_clue(layout: Layout, chart: ChartState, step: Step) -> tuple[Bitboard, int]:
    """A clue that no ship covers yet, and the role that can't account for it."""
    before = stale_clues(chart) & ~step.covered_before
    after = fresh_clues(layout, chart) & ~step.covered_after
    if after & chart.sunk:  # Few spots fit a sinking, and they matter least if steps run out.
        return only(layout, first(after & chart.sunk)), LEFT
    if before:
        return only(layout, first(before)), ARRIVED
    return after & ~without_first(after), LEFT


@jit
def _place_next(
    layout: Layout,
    search: Search,
    suspects: Spots,
    state: Explanations,
    depth: int,
    clue: Bitboard,
    barred_role: int,
) -> bool:
    """Extend the path by the next suspect that covers the clue, and tell whether there was one."""
    step, child = state.path[depth], state.path[depth + 1]
    for index in range(step.cursor, search.suspect_count):
        suspect = suspects[index]
        if not suspect.cells & clue or not state.unplaced[suspect.group]:
            continue
        role = search.groups[suspect.group].role
        before = nothing(layout) if role == ARRIVED else suspect.cells
        after = nothing(layout) if role == LEFT else suspect.cells
        clash = claimed_by(layout, before) & step.covered_before
        if role == barred_role or clash | claimed_by(layout, after) & step.covered_after:
            continue
        share = suspect.weight / state.ceilings[suspect.group]
        child.weight = step.weight * state.unplaced[suspect.group] * share
        if child.weight > NEGLIGIBLE * state.best:
            child.covered_before = step.covered_before | before
            child.covered_after = step.covered_after | after
            step.cursor, child.cursor = index + 1, 0
            state.unplaced[suspect.group] -= 1
            return True
    return False


@jit
def _record(
    search: Search, suspects: Spots, state: Explanations, depth: int, known: Items[float]
) -> None:
    weight = state.path[depth].weight
    for index in range(search.group_count):
        for _ in range(state.unplaced[index]):
            weight *= search.groups[index].unseen_mass / state.ceilings[index]
    state.best, state.total = max(state.best, weight), state.total + weight
    for index in range(search.group_count):
        search.groups[index].unseen += weight * state.unplaced[index]
    cells = state.path[depth].covered_after
    while cells:
        known[first(cells)] += weight
        cells = without_first(cells)
