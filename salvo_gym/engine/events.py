"""A game's log as plain JSON events, whole or as one player saw it."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.fleets import decode_placement, ship_cells
from salvo_gym.engine.kernels.state import NOBODY, PASS, PING, REPOSITION, SUNK
from salvo_gym.engine.rules import Rules

Event: TypeAlias = dict[str, Any]

_RESULTS = ("miss", "hit", "sunk")


def log_capacity(rules: Rules) -> int:
    """Each player can fire at, pass for, and scan twice, each cell; and reposition once."""
    return 2 * (4 * rules.cells + 1)


def is_secret(rules: Rules, kind: Any, player: Any, viewer: int) -> Any:
    """Whether an event's ship and placement are kept from `viewer`. It takes arrays too."""
    enemy_moved = (kind == REPOSITION) & (player != viewer)
    return enemy_moved | (kind == SUNK) if rules.sunk_report == "flag" else enemy_moved


def erase_secrets(rules: Rules, logs: NDArray[np.void], viewer: int) -> None:
    secret = is_secret(rules, logs["kind"], logs["player"], viewer)
    logs["ship"][secret] = NOBODY
    logs["detail"][secret] = 0


def decode_events(rules: Rules, log: Iterable[Any], viewer: int | None = None) -> list[Event]:
    """`log` has each `EventState` as a tuple."""
    events = []
    for kind, player, cell, ship, detail in log:
        event: Event
        if kind <= SUNK:
            target = [cell // rules.cols, cell % rules.cols]
            event = {"player": player, "move": "fire", "cell": target, "result": _RESULTS[kind]}
        elif kind == PING:
            row, col = divmod(cell, rules.cols)
            found = _found_cells(rules, row, col, detail) if detail else []
            event = {"player": player, "move": "sonar", "cell": [row, col], "found": found}
        else:
            event = {"player": player, "move": "pass" if kind == PASS else "reposition"}
        if ship != NOBODY and (viewer is None or not is_secret(rules, kind, player, viewer)):
            event["ship"] = ship
            placement = decode_placement(rules, detail)
            if kind == SUNK:
                event["cells"] = [list(cell) for cell in ship_cells(placement, rules.fleet[ship])]
            else:
                event["to"] = list(placement)
        events.append(event)
    return events


def _found_cells(rules: Rules, row: int, col: int, bits: int) -> list[list[int]]:
    found = []
    for window_row in range(max(row - 1, 0), min(row + 2, rules.rows)):
        for window_col in range(max(col - 1, 0), min(col + 2, rules.cols)):
            if bits & 1:
                found.append([window_row, window_col])
            bits >>= 1
    return found
