"""A world is a solution to a scenario, or the start of one. This file finds what fits into it."""

from typing import Annotated, Any

from salvo_gym.agents.posterior.evidence import AFTER, BEFORE, THROUGHOUT
from salvo_gym.agents.posterior.scenario import (
    FREELY,
    MAX_PIECES,
    SIDES_APART,
    Candidate,
    Real,
    Scenario,
)
from salvo_gym.engine.kernels.geometry import around, beside, hull, nothing, only
from salvo_gym.engine.kernels.state import Layout, Short
from salvo_gym.engine.native.bitboards import Bitboard, first
from salvo_gym.engine.native.jit import jit

UNPLACED = -1


class World:
    """A placement, or UNPLACED, for each piece."""

    covered_before: Bitboard
    covered_after: Bitboard
    unplaced: int  # A bit for each piece.
    weight: Real
    stands_for: Real  # How many worlds this one represents; 1 until some are thinned out.
    placements: Annotated[list[Short], MAX_PIECES]


@jit
def clear(layout: Layout, scenario: Scenario, world: World) -> None:
    world.covered_before = world.covered_after = nothing(layout)
    world.unplaced = (1 << scenario.piece_count) - 1
    world.weight = world.stands_for = 1.0
    for piece in range(scenario.piece_count):
        world.placements[piece] = UNPLACED


@jit
def place(scenario: Scenario, world: World, candidate: Candidate) -> None:
    eras = scenario.pieces[candidate.piece].eras
    if eras & BEFORE:
        world.covered_before |= candidate.cells
    if eras & AFTER:
        world.covered_after |= candidate.cells
    world.unplaced &= ~(1 << candidate.piece)
    world.placements[candidate.piece] = candidate.placement
    world.weight *= candidate.weight


@jit
def next_steps(layout: Layout, scenario: Scenario, candidates: Any, world: World, out: Any) -> int:
    """List the candidates that can extend a partial world, and return how many there are.

    They are those on one open clue, or else those of one piece, so each world is reached once.
    """
    clue, era = _open_clue(layout, scenario, world)
    found = 0
    for index in range(scenario.piece_count):
        if world.unplaced >> index & 1 and scenario.pieces[index].eras & era:
            found = add_fitting(layout, scenario, candidates, world, index, clue, out, found)
            if not clue:
                break
    return found


@jit
def add_fitting(
    layout: Layout,
    scenario: Scenario,
    candidates: Any,
    world: World,
    index: int,
    clue: Bitboard,
    out: Any,
    found: int,
) -> int:
    """Append to `out[:found]` a piece's candidates that fit the other pieces and cover `clue`."""
    piece = scenario.pieces[index]
    needed, blocked = _demands(layout, scenario, world, index)
    needed |= clue
    if needed & blocked:
        return found
    unmoved = UNPLACED  # A move has to change the placement.
    if piece.eras != THROUGHOUT:
        unmoved = world.placements[layout.ships if piece.eras == AFTER else piece.ship]
    for listed in range(piece.start, piece.stop):
        candidate = candidates[listed]
        out[found] = listed  # Written always and kept sometimes, which spares a branch.
        found += (candidate.cells & (needed | blocked) == needed) & (candidate.placement != unmoved)
    return found


@jit
def _demands(
    layout: Layout, scenario: Scenario, world: World, index: int
) -> tuple[Bitboard, Bitboard]:
    """The cells that a piece must cover because no other is left to, and those it must avoid."""
    piece, evidence = scenario.pieces[index], scenario.evidence
    own = needed = blocked = nothing(layout)
    if world.placements[index] != UNPLACED:
        own = hull(layout, piece.ship, world.placements[index])
    others_to_place = world.unplaced & ~(1 << index)
    if piece.eras & BEFORE:
        others = world.covered_before & ~own
        blocked |= _with_margin(layout, scenario.spacing, others)
        if not others_to_place & scenario.pieces_before:
            needed |= evidence.before.clues & ~others
    if piece.eras & AFTER:
        others = world.covered_after & ~own
        blocked |= others
        if not others_to_place & scenario.pieces_after:
            needed |= evidence.after.clues & ~others
    return needed, blocked


@jit
def _open_clue(layout: Layout, scenario: Scenario, world: World) -> tuple[Bitboard, int]:
    """A clue that no piece covers yet, and its era. Sinkings come first: few pieces fit them."""
    evidence = scenario.evidence
    before = evidence.before.clues & ~world.covered_before
    after = evidence.after.clues & ~world.covered_after
    if (before | after) & evidence.sinking_shots:
        before, after = before & evidence.sinking_shots, after & evidence.sinking_shots
    if before:
        return only(layout, first(before)), BEFORE
    if after:
        return only(layout, first(after)), AFTER
    return nothing(layout), THROUGHOUT


@jit
def _with_margin(layout: Layout, spacing: int, cells: Bitboard) -> Bitboard:
    if spacing == FREELY:
        return cells
    return beside(layout, cells) if spacing == SIDES_APART else around(layout, cells)
