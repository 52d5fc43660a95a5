"""A game's events and supplies in words."""

from collections import defaultdict

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.events import Event
from salvo_gym.engine.rules import Rules
from salvo_gym.text import printable

_LONGEST_NAME = 22


def display_name(name: str) -> str:
    """A player's name, cut to fit a title. Of a long path, the end says most."""
    name = printable(name).strip() or "?"
    return name if len(name) <= _LONGEST_NAME else "..." + name[3 - _LONGEST_NAME :]


def ship_name(rules: Rules, ship: int) -> str:
    """A ship in the middle of a sentence: "the Carrier", or "Ship 2"."""
    name = rules.ship_names[ship]
    return name if name[-1].isdigit() else f"the {name}"


def count(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def narrate(rules: Rules, name: str, turn: list[Event]) -> str:
    """One player's turn as a sentence: "hard moved a ship and missed at B7." """
    places: dict[str, list[str]] = defaultdict(list)
    for event in turn:
        deed, place = _deed(rules, event)
        places[deed].append(place)
    if not places:
        return ""
    *earlier, last = (f"{deed} {', '.join(where)}" for deed, where in places.items())
    return f"{name} {', '.join(earlier)} and {last}." if earlier else f"{name} {last}."


def supplies(rules: Rules, ships: int, pings: int | None, has_moved: bool) -> str:
    parts = [f"{count(ships, 'ship')} afloat"]
    if rules.sonar and pings is not None:
        parts.append(count(pings, "ping"))
    if rules.reposition:
        parts.append("reposition used" if has_moved else "reposition ready")
    return ", ".join(parts)


def _deed(rules: Rules, event: Event) -> tuple[str, str]:
    match event:
        case {"result": "sunk", "ship": ship, "cell": cell}:
            return f"sank {ship_name(rules, ship)} at", cell_name(cell)
        case {"result": result, "cell": cell}:
            deeds = {"miss": "missed at", "hit": "hit at", "sunk": "sank a ship at"}
            return deeds[result], cell_name(cell)
        case {"move": "sonar", "cell": cell, "found": found}:
            return "pinged", f"{cell_name(cell)} ({count(len(found), 'contact')})"
        case {"move": "reposition", "ship": ship}:
            return "moved", ship_name(rules, ship)
        case {"move": "reposition"}:
            return "moved", "a ship"
    return "wasted", "a shot"
