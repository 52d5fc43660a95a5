"""What an attacker has seen, in the form that tests one placement at a time.

The events give it in full. A chart alone gives less, since it forgets the order of shots, which
flag reports and a reposition make matter.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.geometry import claimed_by, nothing, only
from salvo_gym.engine.kernels.knowledge import ruled_out
from salvo_gym.engine.kernels.layout import new_structs
from salvo_gym.engine.kernels.state import MAX_SHIPS, NOBODY, ChartState, Layout
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.view import View

# The eras of a game, as bits. The enemy's reposition divides them; a ship that stays is in both.
BEFORE, AFTER = 1, 2
THROUGHOUT = BEFORE | AFTER


class Era:
    clues: Bitboard  # Seen to hold a ship, by a shot or by sonar.
    water: Bitboard  # Seen to hold none.
    fired: Bitboard  # By the era's end, since the start of the game.
    sinkings: int  # Likewise.


class Sinking:
    shot: Bitboard
    within: Bitboard  # The ship's cells if they were named, or else all those fired at by then.
    ship: int  # NOBODY under flag reports.


class Evidence:
    before: Era
    after: Era
    sinking_shots: Bitboard
    sinkings: Annotated[list[Sinking], MAX_SHIPS]
    undated: Bitboard  # Misses and wrecks that may be of either era.
    ships: int  # A bit for each ship that has to be placed.
    has_moved: bool


def read_events(view: View) -> NDArray[np.void]:
    """An array of one `Evidence`."""
    rules, evidence = view.rules, new_structs(Evidence, view.rules, 1)
    clues, water, fired = ({"before": 0, "after": 0} for _ in range(3))
    era, sinkings, sinking_shots = "before", 0, 0
    for event in view.events:
        if event["player"] != view.player:
            if event["move"] == "reposition":
                era = "after"
        elif event["move"] == "sonar":
            found = _bits(event["found"], rules.cols)
            clues[era] |= found
            water[era] |= _window(event["cell"], rules.rows, rules.cols) & ~found
        elif event["move"] == "fire":
            row, col = event["cell"]
            shot = 1 << row * rules.cols + col
            (water if event["result"] == "miss" else clues)[era] |= shot
            fired[era] = fired["after"] = fired["after"] | shot
            if event["result"] == "sunk":
                sinking = evidence["sinkings"][0, sinkings]
                _store(sinking["shot"], shot)
                _store(sinking["within"], _bits(event.get("cells", ()), rules.cols) or fired[era])
                sinking["ship"] = event.get("ship", NOBODY)
                sinkings, sinking_shots = sinkings + 1, sinking_shots | shot
                evidence[era]["sinkings"] = evidence["after"]["sinkings"] = sinkings
    evidence["ships"] = (1 << len(rules.fleet)) - 1
    evidence["has_moved"] = view.enemy_waters.has_moved
    _store(evidence["sinking_shots"], sinking_shots)
    for era in ("before", "after"):
        for field, cells in (("clues", clues), ("water", water), ("fired", fired)):
            _store(evidence[era][field], cells[era])
    return evidence


@jit
def read_chart(layout: Layout, chart: ChartState, evidence: Evidence) -> None:
    """Fill `evidence`, except for the water that fresh pings have shown. Named wrecks are water."""
    before, after = evidence.before, evidence.after
    shots = nothing(layout) if layout.names_sunk_ships else chart.sunk
    before.clues, before.fired = chart.stale_hits | chart.stale_contacts, chart.stale_hits
    before.water = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
    after.clues, after.fired = chart.hits | chart.contacts | shots, chart.fired
    after.water = chart.misses | ruled_out(layout, chart) | chart.sunk & ~shots
    before.sinkings, after.sinkings = 0, count(shots)
    if chart.ships_left == chart.ships_at_move:  # Nothing has sunk since the reposition.
        before.sinkings, before.fired = after.sinkings, before.fired | shots
    evidence.sinking_shots, evidence.undated = shots, chart.misses | chart.sunk
    evidence.ships, evidence.has_moved = chart.unnamed, chart.ships_at_move > 0
    for index in range(after.sinkings):
        sinking = evidence.sinkings[index]
        sinking.shot, sinking.ship = only(layout, first(shots)), NOBODY
        sinking.within = chart.fired & ~chart.sunk | sinking.shot
        shots = without_first(shots)


@jit
def clues_in(evidence: Evidence, eras: int) -> Bitboard:
    if eras == THROUGHOUT:
        return evidence.before.clues | evidence.after.clues
    return evidence.before.clues if eras == BEFORE else evidence.after.clues


@jit
def water_in(evidence: Evidence, eras: int) -> Bitboard:
    """Where no ship can have lain during `eras`. None can move to a cell that was fired at."""
    before, after = evidence.before, evidence.after
    if eras == BEFORE:
        return before.water
    return after.water | (before.fired if eras == AFTER else before.water)


@inline
def allows(layout: Layout, evidence: Evidence, ship: int, eras: int, cells: Bitboard) -> bool:
    """Whether a ship can have lain on `cells`, which avoid `water_in`, wherever the others are."""
    if claimed_by(layout, cells) & ~cells & clues_in(evidence, eras):
        return False
    last = evidence.after if eras & AFTER else evidence.before
    may_conflict = layout.names_sunk_ships or bool(cells & evidence.sinking_shots)
    for index in range(last.sinkings if may_conflict else 0):
        sinking = evidence.sinkings[index]
        is_named = sinking.ship != NOBODY
        if cells & sinking.shot:
            sank_here = not cells & ~sinking.within and (sinking.ship == ship or not is_named)
            return sank_here and eras != BEFORE  # A sunk ship can't have moved away.
        if sinking.ship == ship or (is_named and cells & sinking.within):
            return False
    return bool(cells & ~last.fired)


def _bits(cells: Iterable[Sequence[int]], cols: int) -> int:
    return sum(1 << row * cols + col for row, col in cells)


def _window(centre: list[int], rows: int, cols: int) -> int:
    row, col = centre
    strip = (0b111 << col >> 1) & ((1 << cols) - 1)
    return sum(strip << line * cols for line in range(max(row - 1, 0), min(row + 2, rows)))


def _store(cells: Any, bits: int) -> None:
    words = cells["words"]
    words[...] = np.frombuffer(bits.to_bytes(words.nbytes, "little"), "<u8")
