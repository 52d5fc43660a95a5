"""A game's log as plain JSON events, whole or as one player saw it."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from salvo_gym.engine.fleets import decode_placement, ship_cells
from salvo_gym.engine.kernels.log import is_secret
from salvo_gym.engine.kernels.state import NOBODY, PASS, PING, SUNK
from salvo_gym.engine.rules import Rules

Event: TypeAlias = dict[str, Any]

_RESULTS = ("miss", "hit", "sunk")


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
        if ship != NOBODY and (
            viewer is None or not is_secret(rules.sunk_report == "cells", kind, player, viewer)
        ):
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
