"""A game's log as plain JSON events, whole or as one player saw it."""

from itertools import product
from typing import Any, TypeAlias

from salvo_gym.engine.fleets import decode_placement
from salvo_gym.engine.kernels.log import is_secret
from salvo_gym.engine.kernels.state import NOBODY, PASS, PING, SUNK, EventState
from salvo_gym.engine.native.structs import reader_of
from salvo_gym.engine.rules import Rules

Event: TypeAlias = dict[str, Any]

RESULTS = ("miss", "hit", "sunk")
_unpack = reader_of(EventState).iter_unpack
# The cells of a ping's window in row-major order, as steps (down, across) from its centre.
_WINDOW = list(product((-1, 0, 1), repeat=2))
# For each value of a ping's nine bits, the steps to its finds.
_FINDS = [[step for bit, step in enumerate(_WINDOW) if bits >> bit & 1] for bits in range(2**9)]


def decode_events(rules: Rules, log: memoryview, viewer: int | None = None) -> list[Event]:
    """The events of a log of `EventState`s: as `viewer` saw them, or with `None` whole."""
    events: list[Event] = []
    for kind, player, cell, ship, detail in _unpack(log):
        row, col = divmod(cell, rules.cols)
        if kind <= SUNK:
            event = {"player": player, "move": "fire", "cell": [row, col], "result": RESULTS[kind]}
        elif kind == PING:
            event = {"player": player, "move": "sonar", "cell": [row, col], "found": []}
            for down, across in _FINDS[detail]:
                event["found"].append([row + down, col + across])
        else:
            event = {"player": player, "move": "pass" if kind == PASS else "reposition"}
        if ship != NOBODY:
            names_sunk_ships = rules.sunk_report == "cells"
            if viewer is None or not is_secret(names_sunk_ships, kind, player, viewer):
                _add_ship(rules, event, ship, detail)
        events.append(event)
    return events


def _add_ship(rules: Rules, event: Event, ship: int, placement: int) -> None:
    row, col, way = decode_placement(rules, placement)
    event["ship"] = ship
    if event["move"] == "reposition":
        event["to"] = [row, col, way]
    elif way == "H":
        event["cells"] = [[row, across] for across in range(col, col + rules.fleet[ship])]
    else:
        event["cells"] = [[down, col] for down in range(row, row + rules.fleet[ship])]
