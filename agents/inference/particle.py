"""A particle is a solution to a scenario, or the start of one. This finds what fits into it."""

from typing import Annotated

from salvo_gym.agents.inference.evidence import AFTER, BEFORE, THROUGHOUT
from salvo_gym.agents.inference.scenario import (
    FREELY,
    MAX_PIECES,
    SIDES_APART,
    Candidate,
    Scenario,
)
from salvo_gym.agents.inference.weights import Real
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, hull, nothing, only
from salvo_gym.engine.kernels.state import Layout, Short
from salvo_gym.engine.native.bitboards import Bitboard, count, first
from salvo_gym.engine.native.jit import jit

UNPLACED = -1
# The placement of a candidate that covers no cells, and stands for all those on no clue.
UNSEEN = -2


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
    particle.covered_before = nothing(layout)
    particle.covered_after = nothing(layout)
    particle.unplaced = scenario.pieces_before | scenario.pieces_after
    particle.weight = 1.0
    particle.stands_for = 1.0
    for piece in range(layout.ships + 1):
        particle.placements[piece] = UNPLACED


@jit
def place(scenario: Scenario, particle: Particle, candidate: Candidate) -> None:
    """Give a candidate to the first unplaced piece of its group."""
    group = scenario.groups[candidate.group]
    if group.eras & BEFORE:
        particle.covered_before |= candidate.cells
    if group.eras & AFTER:
        particle.covered_after |= candidate.cells
    pieces = particle.unplaced & group.pieces
    piece = first(pieces)
    particle.unplaced &= ~(1 << piece)
    particle.placements[piece] = candidate.placement
    # Any of the group's unplaced pieces could lie on those cells, and this one stands for them all.
    ways = count(pieces) if candidate.cells else 1
    particle.weight *= candidate.weight * ways


@jit
def next_steps(layout: Layout, scenario: Scenario, particle: Particle) -> int:
    """List in `scenario.fitting` the candidates that can extend a particle, and count them.

    They are those on one open clue, or else those of one piece, so each particle is reached once.
    """
    clue, era = _open_clue(layout, scenario, particle)
    found = 0
    pieces = particle.unplaced
    while pieces:
        piece = first(pieces)
        group = scenario.groups[scenario.piece_groups[piece]]
        if group.eras & era:
            found = add_fitting(layout, scenario, particle, piece, clue, found)
        if not clue:
            break
        pieces &= ~group.pieces
    return found


@jit
def add_fitting(
    layout: Layout, scenario: Scenario, particle: Particle, piece: int, clue: Bitboard, found: int
) -> int:
    """Append to `fitting[:found]` a piece's candidates that fit the others and cover `clue`.

    Return the new length.
    """
    group = scenario.groups[scenario.piece_groups[piece]]
    fitting = scenario.fitting
    needed, blocked = _demands(layout, scenario, particle, piece)
    needed |= clue
    if needed & blocked:
        return found
    unmoved = UNPLACED  # A move has to change the placement.
    if group.eras != THROUGHOUT:
        # The mover's own piece is where it is now, and the last piece is where it was.
        other_piece = layout.ships if group.eras == AFTER else scenario.mover
        if particle.placements[other_piece] != UNSEEN:
            unmoved = particle.placements[other_piece]
    for listed in range(group.start, group.stop):
        candidate = scenario.candidates[listed]
        fits = candidate.cells & (needed | blocked) == needed
        has_moved = candidate.placement != unmoved
        fitting[found] = listed  # Written always and kept sometimes, which spares a branch.
        found += int(fits & has_moved)
    return found


@jit
def _demands(
    layout: Layout, scenario: Scenario, particle: Particle, piece: int
) -> tuple[Bitboard, Bitboard]:
    """The cells that a piece must cover because no other is left to, and those it must avoid."""
    group = scenario.groups[scenario.piece_groups[piece]]
    evidence = scenario.evidence
    needed = nothing(layout)
    blocked = nothing(layout)
    own = nothing(layout)
    if particle.placements[piece] != UNPLACED:
        own = hull(layout, group.ship, particle.placements[piece])
    others_to_place = particle.unplaced & ~(1 << piece)
    if group.eras & BEFORE:
        others = particle.covered_before & ~own
        blocked |= claimed_by(layout, others) | _with_margin(layout, scenario.spacing, others)
        if not others_to_place & scenario.pieces_before:
            needed |= evidence.before.clues & ~others
    if group.eras & AFTER:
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
        before &= evidence.sinking_shots
        after &= evidence.sinking_shots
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
