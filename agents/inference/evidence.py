"""What an attacker has seen, in the form that tests one placement at a time.

The events give it in full. A chart alone gives less, since it forgets the order of shots, which
flag reports and a reposition make matter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
BEFORE = 1
AFTER = 2
THROUGHOUT = BEFORE | AFTER


class Era:
    """What was seen before the enemy's reposition, or after it."""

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


@dataclass
class _EraSoFar:
    """An `Era` while Python reads the events, with a bit for each cell."""

    clues: int = 0
    water: int = 0
    fired: int = 0
    sinkings: int = 0

    def store(self, era: NDArray[np.void]) -> None:
        _store(era["clues"], self.clues)
        _store(era["water"], self.water)
        _store(era["fired"], self.fired)
        era["sinkings"] = self.sinkings


def read_events(view: View) -> NDArray[np.void]:
    """An array of one `Evidence`."""
    rules = view.rules
    evidence = new_structs(Evidence, rules, 1)
    before = _EraSoFar()
    after = _EraSoFar()  # Its `fired` and `sinkings` are kept up to date from the first move.
    era = before
    sinking_shots = 0
    for event in view.events:
        if event["player"] != view.player:
            if event["move"] == "reposition":
                era = after
        elif event["move"] == "sonar":
            found = _bits(event["found"], rules.cols)
            era.clues |= found
            era.water |= _window(event["cell"], rules.rows, rules.cols) & ~found
        elif event["move"] == "fire":
            shot = _bits([event["cell"]], rules.cols)
            if event["result"] == "miss":
                era.water |= shot
            else:
                era.clues |= shot
            after.fired |= shot
            era.fired = after.fired
            if event["result"] == "sunk":
                sinking = evidence["sinkings"][0, after.sinkings]
                named_cells = _bits(event.get("cells", ()), rules.cols)
                _store(sinking["shot"], shot)
                _store(sinking["within"], named_cells or era.fired)
                sinking["ship"] = event.get("ship", NOBODY)
                sinking_shots |= shot
                after.sinkings += 1
                era.sinkings = after.sinkings

    before.store(evidence["before"])
    after.store(evidence["after"])
    _store(evidence["sinking_shots"], sinking_shots)
    evidence["ships"] = (1 << len(rules.fleet)) - 1
    evidence["has_moved"] = view.enemy_waters.has_moved
    return evidence


@jit
def read_chart(layout: Layout, chart: ChartState, evidence: Evidence) -> None:
    """Fill `evidence`, except for the water that fresh pings have shown. Named wrecks are water."""
    # Under flag reports, the chart's `sunk` holds only the shots that sank a ship.
    sinking_shots = nothing(layout) if layout.names_sunk_ships else chart.sunk
    named_wrecks = chart.sunk & ~sinking_shots
    evidence.sinking_shots = sinking_shots
    evidence.undated = chart.misses | chart.sunk
    evidence.ships = chart.unnamed
    evidence.has_moved = chart.ships_at_move > 0

    after = evidence.after
    after.clues = chart.hits | chart.contacts | sinking_shots
    after.water = chart.misses | ruled_out(layout, chart) | named_wrecks
    after.fired = chart.fired
    after.sinkings = count(sinking_shots)

    before = evidence.before
    before.clues = chart.stale_hits | chart.stale_contacts
    before.water = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
    before.fired = chart.stale_hits
    before.sinkings = 0
    if chart.ships_left == chart.ships_at_move:  # Nothing has sunk since the reposition.
        before.fired |= sinking_shots
        before.sinkings = after.sinkings

    unlisted = sinking_shots
    for index in range(after.sinkings):
        sinking = evidence.sinkings[index]
        sinking.shot = only(layout, first(unlisted))
        sinking.within = (chart.fired & ~chart.sunk) | sinking.shot
        sinking.ship = NOBODY
        unlisted = without_first(unlisted)


@jit
def clues_in(evidence: Evidence, eras: int) -> Bitboard:
    if eras == THROUGHOUT:
        return evidence.before.clues | evidence.after.clues
    return evidence.before.clues if eras == BEFORE else evidence.after.clues


@jit
def water_in(evidence: Evidence, eras: int) -> Bitboard:
    """Where no ship can have lain during `eras`. None can move to a cell that was fired at."""
    if eras == BEFORE:
        return evidence.before.water
    if eras == AFTER:
        return evidence.after.water | evidence.before.fired
    return evidence.after.water | evidence.before.water


@inline
def allows(layout: Layout, evidence: Evidence, ship: int, eras: int, cells: Bitboard) -> bool:
    """Whether a ship can have lain on `cells`, which avoid `water_in`, wherever the others are."""
    margin = claimed_by(layout, cells) & ~cells  # It is empty where ships may touch.
    if margin & clues_in(evidence, eras):
        return False
    last_era = evidence.after if eras & AFTER else evidence.before
    if layout.names_sunk_ships or bool(cells & evidence.sinking_shots):
        for index in range(last_era.sinkings):
            sinking = evidence.sinkings[index]
            is_named = sinking.ship != NOBODY
            if cells & sinking.shot:
                lies_within = not cells & ~sinking.within
                is_that_ship = sinking.ship == ship or not is_named
                # A sunk ship can't have moved away.
                return lies_within and is_that_ship and eras != BEFORE
            if sinking.ship == ship or (is_named and cells & sinking.within):
                return False
    return bool(cells & ~last_era.fired)  # It didn't sink, so it has a cell left.


def _bits(cells: Iterable[Sequence[int]], cols: int) -> int:
    return sum(1 << (row * cols + col) for row, col in cells)


def _window(centre: list[int], rows: int, cols: int) -> int:
    row, col = centre
    whole_row = (1 << cols) - 1
    strip = ((0b111 << col) >> 1) & whole_row
    lines = range(max(row - 1, 0), min(row + 2, rows))
    return sum(strip << (line * cols) for line in lines)


def _store(cells: Any, bits: int) -> None:
    """Write an integer into a struct's bitboard."""
    words = cells["words"]
    words[...] = np.frombuffer(bits.to_bytes(words.nbytes, "little"), "<u8")
