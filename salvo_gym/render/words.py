"""A game's events and supplies in words."""

import re
from collections import defaultdict
from itertools import zip_longest

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.events import Event
from salvo_gym.engine.rules import Rules
from salvo_gym.text import printable

_LONGEST_NAME = 22


def display_name(name: str, rival: str = "") -> str:
    """A player's name, cut to fit a title. It keeps the part that tells it from `rival`."""
    name = printable(name).strip() or "?"
    rival = printable(rival).strip() or "?"
    if len(name) <= _LONGEST_NAME:
        return name
    room = _LONGEST_NAME - len("...")
    ending = name[-room:]  # Long paths usually differ at the end.
    if name == rival or not rival.endswith(ending):
        return f"...{ending}"
    differs_at = [own == other for own, other in zip_longest(name, rival)].index(False)
    start = re.sub(r"[\w-]{1,8}$", "", name[:differs_at])  # Back to the start of that word.
    rest = name if differs_at < _LONGEST_NAME // 2 else f"...{name.removeprefix(start)}"
    return shortened(rest, _LONGEST_NAME)


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def ship_name(rules: Rules, ship: int) -> str:
    """A ship in the middle of a sentence: "the Carrier", or "Ship 2"."""
    name = rules.ship_names[ship]
    return name if name[-1].isdigit() else f"the {name}"


def count(number: int, noun: str) -> str:
    """A number with its noun: "no ships", "1 ship" or "2 ships"."""
    plural = "" if number == 1 else "s"
    return f"{number or 'no'} {noun}{plural}"


def narrate(rules: Rules, name: str, turn: list[Event]) -> str:
    """One player's turn as a sentence: "hard moved a ship and missed at B7." """
    objects: dict[str, list[str]] = defaultdict(list)
    for event in turn:
        verb, what = _verb_and_object(rules, event)
        objects[verb].append(what)
    if not objects:
        return ""
    *earlier, last = (f"{verb} {', '.join(each)}" for verb, each in objects.items())
    return f"{name} {', '.join(earlier)} and {last}." if earlier else f"{name} {last}."


def supplies(rules: Rules, ships: int, pings: int | None, has_moved: bool) -> str:
    parts = [f"{count(ships, 'ship')} afloat"]
    if rules.sonar and pings is not None:
        parts.append(count(pings, "ping"))
    if rules.reposition:
        parts.append("reposition used" if has_moved else "reposition ready")
    return ", ".join(parts)


def _verb_and_object(rules: Rules, event: Event) -> tuple[str, str]:
    """An event in two parts, such as "missed at" and "B7"."""
    match event:
        case {"result": "sunk", "ship": ship, "cell": cell}:
            return f"sank {ship_name(rules, ship)} at", cell_name(cell)
        case {"result": result, "cell": cell}:
            verbs = {"miss": "missed at", "hit": "hit at", "sunk": "sank a ship at"}
            return verbs[result], cell_name(cell)
        case {"move": "sonar", "cell": cell, "found": found}:
            return "pinged", f"{cell_name(cell)} ({count(len(found), 'contact')})"
        case {"move": "reposition", "ship": ship}:
            return "moved", ship_name(rules, ship)
        case {"move": "reposition"}:
            return "moved", "a ship"
    return "wasted", "a shot"
