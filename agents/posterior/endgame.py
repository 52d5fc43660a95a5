"""Look-ahead: judges a shot by playing on greedily to the end, in every particle at once.

Particles that have given the same answers so far form a branch and get the same next shot, so a
whole line of play costs no further inference: it only splits lists.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.weights import CERTAIN, add_to_cells
from salvo_gym.agents.posterior.belief import Belief
from salvo_gym.agents.posterior.lattice import Lattice
from salvo_gym.engine.kernels.geometry import hull, nothing, only
from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.state import HIT, MAX_SHIPS, MISS, SUNK, Layout, Short
from salvo_gym.engine.native.arrays import Array, Items
from salvo_gym.engine.native.bitboards import Bitboard, first
from salvo_gym.engine.native.heat import new_heat, peak, reaching
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items


class Determinization:
    """A particle, as a target for the look-ahead."""

    intact: Bitboard  # As the look-ahead begins.
    unhit_ships: Bitboard  # Its ships of the lattice's length that were not hit by then.
    prized: Bitboard  # Their cells on the lattice.
    weight: int
    bonus: int  # The extra weight of a prized cell, until one of those ships is hit.
    answer: int  # To the latest shot.
    placements: Annotated[list[Short], MAX_SHIPS]


class Branch:
    """The targets `order[start:stop]`, which have answered the shots `fired` alike."""

    fired: Bitboard
    start: int
    stop: int


def expected_misses(
    belief: Belief,
    fired: NDArray[np.bool_],
    shots: NDArray[np.intp],
    lattice: Lattice,
) -> NDArray[np.float64]:
    """For each of `shots`, the misses to come if it is fired now and greedy play follows."""
    rules = belief.rules
    size = len(belief.weights)
    targets = new_structs(Determinization, rules, size)
    targets["placements"][:, : len(rules.fleet)] = belief.fleets
    targets["weight"] = np.ceil(belief.weights * CERTAIN)
    targets["bonus"] = targets["weight"] * lattice.bonus
    branches = new_structs(Branch, rules, size)
    order = np.arange(size, dtype=np.int32)
    misses = np.empty(len(shots))
    _play_out_each(
        layout_of(rules),
        targets,
        branches,
        order,
        fired,
        lattice.cells,
        lattice.length,
        shots,
        misses,
    )
    return misses / CERTAIN


@entry
def _play_out_each(
    layouts: Array[Layout],
    target_array: Array[Determinization],
    branch_array: Array[Branch],
    order: Array[int],
    fired_flags: Array[bool],
    lattice_flags: Array[bool],
    length: int,
    shots: Array[int],
    misses: Array[float],
) -> None:
    layout = item(layouts, 0)
    targets = items(target_array, 0)
    branches = items(branch_array, 0)
    fired = _to_cells(layout, fired_flags)
    lattice = _to_cells(layout, lattice_flags)
    for index in range(len(order)):
        _prepare(layout, targets[index], fired, lattice, length)
    for index in range(len(shots)):
        root = branches[0]
        root.fired = fired
        root.start = 0
        root.stop = len(order)
        misses[index] = _play_out(layout, targets, order, branches, shots[index])


@jit
def _to_cells(layout: Layout, flags: Array[bool]) -> Bitboard:
    cells = nothing(layout)
    for cell in range(layout.cells):
        if flags[cell]:
            cells |= only(layout, cell)
    return cells


@jit
def _prepare(
    layout: Layout, target: Determinization, fired: Bitboard, lattice: Bitboard, length: int
) -> None:
    for ship in range(layout.ships):
        cells = hull(layout, ship, target.placements[ship])
        target.intact |= cells & ~fired
        if layout.lengths[ship] == length and not cells & fired:
            target.unhit_ships |= cells
    target.prized = target.unhit_ships & lattice


@jit
def _play_out(
    layout: Layout,
    targets: Items[Determinization],
    order: Array[int],
    branches: Items[Branch],
    shot: int,
) -> int:
    """The total weight of all misses. `branches` is a stack, and starts with all the targets."""
    misses = 0
    depth = 1
    while depth:
        depth -= 1
        start = branches[depth].start
        stop = branches[depth].stop
        fired = branches[depth].fired | only(layout, shot)
        for index in range(start, stop):
            target = targets[order[index]]
            target.answer = _answer(layout, target, shot, fired)
            if target.answer == MISS:
                misses += target.weight
        while start < stop:
            end = _gather_like_first(targets, order, start, stop)
            # A target that is alone in its branch, or sunk, has no miss to come.
            if end - start > 1 and targets[order[start]].intact & ~fired:
                branch = branches[depth]
                branch.fired = fired
                branch.start = start
                branch.stop = end
                depth += 1
            start = end
        if depth:
            shot = _greedy_shot(layout, targets, order, branches[depth - 1])
    return misses


@jit
def _answer(layout: Layout, target: Determinization, shot: int, fired: Bitboard) -> int:
    """A number that is the same for two targets only if the attacker can't tell them apart."""
    if not target.intact & only(layout, shot):
        return MISS
    ship = 0
    while not hull(layout, ship, target.placements[ship]) & only(layout, shot):
        ship += 1
    if hull(layout, ship, target.placements[ship]) & ~fired:
        return HIT
    if not layout.names_sunk_ships:
        return SUNK
    wreck = layout.lengths[ship] * 2 * layout.cells + target.placements[ship]
    return SUNK + wreck


@jit
def _gather_like_first(
    targets: Items[Determinization], order: Array[int], start: int, stop: int
) -> int:
    """Move the targets that answered as the first one did to the front, and tell where they end."""
    answer = targets[order[start]].answer
    end = start + 1
    for index in range(start + 1, stop):
        if targets[order[index]].answer == answer:
            order[index], order[end] = order[end], order[index]
            end += 1
    return end


@jit
def _greedy_shot(
    layout: Layout, targets: Items[Determinization], order: Array[int], branch: Branch
) -> int:
    unfired = layout.board & ~branch.fired
    heat = new_heat(layout.board)
    for index in range(branch.start, branch.stop):
        target = targets[order[index]]
        add_to_cells(heat, target.intact & unfired, target.weight)
        if not target.unhit_ships & branch.fired:
            add_to_cells(heat, target.prized, target.bonus)
    hottest = reaching(heat, unfired, peak(heat, unfired))
    return int(first(hottest))
