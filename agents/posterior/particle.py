"""A particle is a solution to a scenario, or the start of one. This finds what fits into it."""

from typing import Annotated

from salvo_gym.agents.posterior.evidence import AFTER, BEFORE, THROUGHOUT
from salvo_gym.agents.posterior.scenario import (
    FREELY,
    MAX_PIECES,
    SIDES_APART,
    Candidate,
    Real,
    Scenario,
)
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, hull, nothing, only
from salvo_gym.engine.kernels.state import Layout, Short
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, first
from salvo_gym.engine.native.jit import jit

UNPLACED = -1


class Particle:
    """A placement, or UNPLACED, for each piece."""

    covered_before: Bitboard
    covered_after: Bitboard
    unplaced: int  # A bit for each piece.
    weight: Real
    stands_for: Real  # How many particles this one represents; 1 until some are thinned out.
    placements: Annotated[list[Short], MAX_PIECES]


@jit
def clear(layout: Layout, scenario: Scenario, particle: Particle) -> None:
    particle.covered_before = particle.covered_after = nothing(layout)
    particle.unplaced = (1 << scenario.piece_count) - 1
    particle.weight = particle.stands_for = 1.0
    for piece in range(scenario.piece_count):
        particle.placements[piece] = UNPLACED


@jit
def place(scenario: Scenario, particle: Particle, candidate: Candidate) -> None:
    eras = scenario.pieces[candidate.piece].eras
    if eras & BEFORE:
        particle.covered_before |= candidate.cells
    if eras & AFTER:
        particle.covered_after |= candidate.cells
    particle.unplaced &= ~(1 << candidate.piece)
    particle.placements[candidate.piece] = candidate.placement
    particle.weight *= candidate.weight


@jit
def next_steps(
    layout: Layout,
    scenario: Scenario,
    candidates: Items[Candidate],
    particle: Particle,
    out: Items[int],
) -> int:
    """List the candidates that can extend a partial particle, and return how many there are.

    They are those on one open clue, or else those of one piece, so each particle is reached once.
    """
    clue, era = _open_clue(layout, scenario, particle)
    found = 0
    for index in range(scenario.piece_count):
        if particle.unplaced >> index & 1 and scenario.pieces[index].eras & era:
            found = add_fitting(layout, scenario, candidates, particle, index, clue, out, found)
            if not clue:
                break
    return found


@jit
def add_fitting(
    layout: Layout,
    scenario: Scenario,
    candidates: Items[Candidate],
    particle: Particle,
    index: int,
    clue: Bitboard,
    out: Items[int],
    found: int,
) -> int:
    """Append to `out[:found]` a piece's candidates that fit the other pieces and cover `clue`."""
    piece = scenario.pieces[index]
    needed, blocked = _demands(layout, scenario, particle, index)
    needed |= clue
    if needed & blocked:
        return found
    unmoved = UNPLACED  # A move has to change the placement.
    if piece.eras != THROUGHOUT:
        unmoved = particle.placements[layout.ships if piece.eras == AFTER else piece.ship]
    for listed in range(piece.start, piece.stop):
        candidate = candidates[listed]
        out[found] = listed  # Written always and kept sometimes, which spares a branch.
        found += (candidate.cells & (needed | blocked) == needed) & (candidate.placement != unmoved)
    return found


@jit
def _demands(
    layout: Layout, scenario: Scenario, particle: Particle, index: int
) -> tuple[Bitboard, Bitboard]:
    """The cells that a piece must cover because no other is left to, and those it must avoid."""
    piece, evidence = scenario.pieces[index], scenario.evidence
    own = needed = blocked = nothing(layout)
    if particle.placements[index] != UNPLACED:
        own = hull(layout, piece.ship, particle.placements[index])
    others_to_place = particle.unplaced & ~(1 << index)
    if piece.eras & BEFORE:
        others = particle.covered_before & ~own
        blocked |= claimed_by(layout, others) | _with_margin(layout, scenario.spacing, others)
        if not others_to_place & scenario.pieces_before:
            needed |= evidence.before.clues & ~others
    if piece.eras & AFTER:
        others = particle.covered_after & ~own
        blocked |= claimed_by(layout, others)
        if not others_to_place & scenario.pieces_after:
            needed |= evidence.after.clues & ~others
    return needed, blocked


@jit
def _open_clue(layout: Layout, scenario: Scenario, particle: Particle) -> tuple[Bitboard, int]:
    """A clue that no piece covers yet, and its era. Sinkings come first: few pieces fit them."""
    evidence = scenario.evidence
    before = evidence.before.clues & ~particle.covered_before
    after = evidence.after.clues & ~particle.covered_after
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
