"""The evidence as a puzzle: give each piece a placement, so that all the clues are covered.

Piece `i` is ship `i` where it lies now. If a ship has moved, one more piece is where it was. The
placements that the evidence allows are listed once, in a table that serves every guess at which
ship that was.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.evidence import (
    AFTER,
    BEFORE,
    THROUGHOUT,
    Evidence,
    allows,
    clues_in,
    water_in,
)
from salvo_gym.agents.inference.weights import Real, normalise
from salvo_gym.engine.kernels.geometry import hull, starts_within
from salvo_gym.engine.kernels.state import MAX_SHIPS, NOBODY, Layout
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first, words_for
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.native.structs import dtype_of
from salvo_gym.engine.rules import MAX_SIDE, Rules

MAX_PIECES = MAX_SHIPS + 1
MAX_PLACEMENTS = 2 * MAX_SIDE**2
MAX_GROUPS = 3 * MAX_SHIPS  # A ship stayed put, or it has a new placement and an old one.
# How a fleet was laid out: freely, with no two ships side by side, or not even corner to corner.
SPACINGS = range(3)
FREELY, SIDES_APART, CORNERS_APART = SPACINGS
# A partial particle that explains more clues is likelier to be completed. Whole ones all explain
# every clue, so this factor guides the sampling and leaves the answer alone.
CLUE_APPEAL = 3.0
# The `urgency` that the agents assume, since most players move a ship to save it. Set by hand.
URGENCY = 30.0
# The chance that an undated shot came after the reposition. Set by hand.
SHOT_SINCE = 0.3


class Odds:
    weights: Annotated[list[Real], MAX_PLACEMENTS]  # By placement.


class PriorOdds:
    openings: Annotated[list[Odds], MAX_SHIPS]  # By ship, for its first placement.
    hideouts: Annotated[list[Odds], MAX_SHIPS]  # For its destination.
    urgency: Real  # How much likelier a ship is to move at one hit from sinking than unharmed.


class Candidate:
    """A placement that the evidence allows."""

    cells: Bitboard
    weight: Real
    group: int
    placement: int


class Group:
    """Interchangeable ships in some eras. Their placements are `candidates[start:stop]`."""

    ships: int  # A bit for each.
    ship: int  # The first.
    eras: int
    start: int
    stop: int
    pieces: int  # A bit for each piece that takes one of those candidates.
    log_scale: Real  # The log of the factor by which their weights have been divided.
    unseen: Real  # How many of them a seeker expects to lie on no clue.


class CandidateTable:
    groups: Annotated[list[Group], MAX_GROUPS]
    group_count: int
    candidates: Annotated[list[Candidate], MAX_GROUPS * MAX_PLACEMENTS]


class Scenario(CandidateTable):
    evidence: Evidence
    spacing: int
    mover: int  # The ship that moved, or NOBODY.
    pieces_before: int  # A bit for each piece of that era.
    pieces_after: int
    piece_groups: Annotated[list[int], MAX_PIECES]
    fitting: Annotated[list[int], MAX_PLACEMENTS]  # Scratch space, for indices of candidates.


def new_uncleared(struct: type, rules: Rules) -> NDArray[np.void]:
    """An array of one struct with tables, which would take longer to zero than a move takes."""
    return np.empty(1, dtype_of(struct, words_for(rules.cells)))


@jit
def list_candidates(layout: Layout, scenario: Scenario, prior: PriorOdds, by_length: bool) -> None:
    """Fill the table, with groups of one ship each, or `by_length` of all the ships of a length."""
    evidence = scenario.evidence
    scenario.group_count = 0
    listed = 0
    for eras in (THROUGHOUT, AFTER, BEFORE):
        if eras != THROUGHOUT and not evidence.has_moved:
            continue
        for ship in range(layout.ships):
            ships = _as_long_as(layout, ship) if by_length else 1 << ship
            if first(ships) != ship:  # An earlier ship has begun this group.
                continue
            group = scenario.groups[scenario.group_count]
            group.ships = ships
            group.ship = ship
            group.eras = eras
            group.start = listed
            group.stop = listed
            group.log_scale = 0.0
            group.unseen = 0.0
            if eras == BEFORE or ships & evidence.ships:
                _list_group(layout, scenario, prior, scenario.group_count)
            scenario.group_count += 1
            listed = group.stop


@jit
def group_of(table: CandidateTable, ship: int, eras: int) -> int:
    """The index of the group that holds a ship in those eras. There must be one."""
    index = 0
    while table.groups[index].eras != eras or not has_bit(table.groups[index].ships, ship):
        index += 1
    return index


@inline
def has_bit(bits: int, index: int) -> bool:
    """For the sets of ships and of pieces that are kept as integers."""
    return (bits >> index) & 1 == 1


@jit
def set_out_pieces(layout: Layout, scenario: Scenario) -> float:
    """Give each piece its group, whose weights will sum to 1, given `scenario.mover`.

    Return the log of the factor by which that scales down a whole particle's weight.
    """
    evidence = scenario.evidence
    mover = scenario.mover
    scenario.pieces_after = evidence.ships
    scenario.pieces_before = evidence.ships
    if mover != NOBODY:  # Before the reposition, the last piece takes the place of the mover's own.
        scenario.pieces_before &= ~(1 << mover)
        scenario.pieces_before |= 1 << layout.ships
    for index in range(scenario.group_count):
        scenario.groups[index].pieces = 0

    clues = count(evidence.before.clues) + count(evidence.after.clues)
    log_scale = -np.log(CLUE_APPEAL) * clues
    for piece in range(layout.ships + 1):
        eras = 0
        if has_bit(scenario.pieces_before, piece):
            eras |= BEFORE
        if has_bit(scenario.pieces_after, piece):
            eras |= AFTER
        if not eras:
            continue
        ship = mover if eras == BEFORE else piece
        scenario.piece_groups[piece] = group_of(scenario, ship, eras)
        group = scenario.groups[scenario.piece_groups[piece]]
        group.pieces |= 1 << piece
        if not group.log_scale:  # Else an earlier piece or guess has scaled them.
            total = normalise(scenario.candidates, group.start, group.stop, 1.0)
            group.log_scale = np.log(total)
        log_scale += group.log_scale
    return float(log_scale)


@jit
def _as_long_as(layout: Layout, ship: int) -> int:
    ships = 0
    for other in range(layout.ships):
        if layout.lengths[other] == layout.lengths[ship]:
            ships |= 1 << other
    return ships


@jit
def _list_group(layout: Layout, scenario: Scenario, prior: PriorOdds, index: int) -> None:
    evidence = scenario.evidence
    group = scenario.groups[index]
    ship = group.ship
    eras = group.eras
    stop = group.start
    odds = prior.hideouts[ship] if eras == AFTER else prior.openings[ship]
    for orientation in range(2):
        starts = starts_within(layout, ship, orientation, ~water_in(evidence, eras))
        while starts:
            placement = 2 * first(starts) + orientation
            starts = without_first(starts)
            cells = hull(layout, ship, placement)
            if allows(layout, evidence, ship, eras, cells):
                candidate = scenario.candidates[stop]
                candidate.cells = cells
                candidate.weight = odds.weights[placement] * _appeal(evidence, prior, eras, cells)
                candidate.group = index
                candidate.placement = placement
                stop += 1
    group.stop = stop


@inline
def _appeal(evidence: Evidence, prior: PriorOdds, eras: int, cells: Bitboard) -> float:
    """The factor on a placement's odds: for its clues and, if it was left, for its damage."""
    appeal = 1.0
    for era in (BEFORE, AFTER):
        if eras & era and cells & clues_in(evidence, era):
            appeal *= CLUE_APPEAL ** count(cells & clues_in(evidence, era))
    if eras == BEFORE:
        damage = count(cells & evidence.before.fired) / max(count(cells) - 1, 1)
        appeal *= prior.urgency**damage * SHOT_SINCE ** count(cells & evidence.undated)
    return appeal
