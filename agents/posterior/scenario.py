"""One way to read the evidence, as a puzzle: place every piece so that all the clues are covered.

Piece `i` is ship `i` where it lies now. If a ship has moved, one more piece is where it was.
"""

from typing import Annotated, TypeAlias

import numpy as np

from salvo_gym.agents.posterior.evidence import (
    AFTER,
    BEFORE,
    THROUGHOUT,
    Evidence,
    allows,
    clues_in,
)
from salvo_gym.engine.kernels.geometry import hull
from salvo_gym.engine.kernels.state import MAX_SHIPS, NOBODY, Layout
from salvo_gym.engine.native.arrays import Array, Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import jit

Real: TypeAlias = Annotated[float, np.float64]

MAX_PIECES = MAX_SHIPS + 1
# How a fleet was laid out: freely, with no two ships side by side, or not even corner to corner.
FREELY, SIDES_APART, CORNERS_APART = SPACINGS = range(3)
# A partial particle that explains more clues is likelier to be completed. Whole ones all explain
# every clue, so this factor guides the sampling and leaves the answer alone.
CLUE_APPEAL = 3.0


class Candidate:
    """A placement of one piece that the evidence allows."""

    cells: Bitboard
    weight: Real  # A piece's weights sum to 1.
    piece: int
    placement: int


class Piece:
    ship: int
    eras: int
    start: int  # Its candidates are those from `start` up to `stop`.
    stop: int


class Scenario:
    evidence: Evidence
    mover: int  # The ship that moved, or NOBODY.
    spacing: int
    urgency: Real  # How much likelier a ship is to move at one hit from sinking than unharmed.
    piece_count: int
    pieces_before: int  # A bit for each piece of that era.
    pieces_after: int
    pieces: Annotated[list[Piece], MAX_PIECES]


@jit
def list_candidates(
    layout: Layout, scenario: Scenario, odds: Array[float], candidates: Items[Candidate]
) -> float:
    """Set up the pieces, given prior `odds` for each one's placements.

    Return the log of the factor by which the weights were scaled down.
    """
    evidence = scenario.evidence
    scenario.piece_count = layout.ships + (scenario.mover != NOBODY)
    scenario.pieces_before = scenario.pieces_after = (1 << layout.ships) - 1
    if scenario.mover != NOBODY:
        scenario.pieces_before ^= 1 << scenario.mover | 1 << layout.ships
    log_scale = -np.log(CLUE_APPEAL) * (count(evidence.before.clues) + count(evidence.after.clues))
    listed = 0
    for index in range(scenario.piece_count):
        piece = scenario.pieces[index]
        piece.ship, piece.eras = index, AFTER if index == scenario.mover else THROUGHOUT
        if index == layout.ships:
            piece.ship, piece.eras = scenario.mover, BEFORE
        piece.start = piece.stop = listed
        log_scale += np.log(_list_piece(layout, scenario, index, odds, candidates))
        listed = piece.stop
    return float(log_scale)


@jit
def _list_piece(
    layout: Layout, scenario: Scenario, index: int, odds: Array[float], candidates: Items[Candidate]
) -> float:
    piece = scenario.pieces[index]
    total = 0.0
    for orientation in range(2):
        starts = layout.starts[2 * piece.ship + orientation]
        while starts:
            placement = 2 * first(starts) + orientation
            starts = without_first(starts)
            cells = hull(layout, piece.ship, placement)
            if allows(layout, scenario.evidence, piece.ship, piece.eras, cells):
                candidate = candidates[piece.stop]
                candidate.cells, candidate.piece, candidate.placement = cells, index, placement
                candidate.weight = odds[index, placement] * _appeal(scenario, piece, cells)
                total += candidate.weight
                piece.stop += 1
    for listed in range(piece.start, piece.stop):
        candidates[listed].weight /= total
    return total


@jit
def _appeal(scenario: Scenario, piece: Piece, cells: Bitboard) -> float:
    appeal = 1.0
    for era in (BEFORE, AFTER):
        if piece.eras & era:
            appeal *= CLUE_APPEAL ** count(cells & clues_in(scenario.evidence, era))
    if piece.eras == BEFORE:
        damage = count(cells & scenario.evidence.before.fired) / max(count(cells) - 1, 1)
        appeal *= scenario.urgency**damage
    return appeal
