"""What an attacker has seen, in the form that tests one placement at a time.

A chart forgets the order of shots, which flag reports and a reposition make matter, so the
evidence is read from the events.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.geometry import claimed_by
from salvo_gym.engine.kernels.state import MAX_SHIPS, NOBODY, Layout
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit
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


def read_evidence(view: View, evidence: NDArray[np.void]) -> None:
    """Fill a zeroed array of one `Evidence`."""
    rules = view.rules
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
    _store(evidence["sinking_shots"], sinking_shots)
    for era in ("before", "after"):
        for field, cells in (("clues", clues), ("water", water), ("fired", fired)):
            _store(evidence[era][field], cells[era])


@jit
def clues_in(evidence: Evidence, era: int) -> Bitboard:
    return evidence.before.clues if era == BEFORE else evidence.after.clues


@jit
def allows(layout: Layout, evidence: Evidence, ship: int, eras: int, cells: Bitboard) -> bool:
    """Whether a ship can have lain on `cells` during `eras`, wherever the others are."""
    margin = claimed_by(layout, cells) & ~cells
    if eras & BEFORE and cells & evidence.before.water | margin & evidence.before.clues:
        return False
    if eras & AFTER and cells & evidence.after.water | margin & evidence.after.clues:
        return False
    if eras == AFTER and cells & evidence.before.fired:
        return False
    last = evidence.after if eras & AFTER else evidence.before
    for index in range(last.sinkings):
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
