"""Reading what a player types. Letter case and spaces don't matter, and `7b` is `B7`."""

import difflib
import re

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name
from salvo_gym.engine.fleets import Cell
from salvo_gym.engine.rules import Rules
from salvo_gym.play.refusals import RefusedError
from salvo_gym.render.text import ship_symbol

WORDS = ("start", "shuffle", "hint", "flip", "rematch", "help", "quit")
_SYNONYMS = {"?": "help", "exit": "quit"}

_CELL = r"(?P<cell>[a-z] ?[0-9]{1,9}|[0-9]{1,9} ?[a-z])"
_FIRE = re.compile(rf"(?:fire)? ?{_CELL}")
_PING = re.compile(rf"(?:sonar|ping) ?{_CELL}")
_MOVE = re.compile(r"(?:move|place|reposition) ?(?P<rest>.*)")
_PLACEMENT = re.compile(rf" ?(?:to )?{_CELL} ?(?P<way>h|v|horizontal|vertical|across|down)")


def read_command(rules: Rules, line: str) -> Move | str:
    """A move, one of `WORDS`, or `""` for an empty line. Anything else raises `RefusedError`."""
    text = " ".join(line.lower().replace(",", " ").split())
    word = text.replace(" ", "")
    if not word or word in WORDS or word in _SYNONYMS:
        return _SYNONYMS.get(word, word)
    if found := _FIRE.fullmatch(word):
        return Fire(_cell(rules, found["cell"]))
    if found := _PING.fullmatch(word):
        return Ping(_cell(rules, found["cell"]))
    if found := _MOVE.fullmatch(text):
        return _reposition(rules, found["rest"])
    if word in ("sonar", "ping"):
        raise RefusedError("Say where to ping, as in: sonar B2")
    nearest = difflib.get_close_matches(text.split()[0], (*WORDS, "sonar", "move"), n=1)
    guess = f" Did you mean {nearest[0]}?" if nearest else ""
    raise RefusedError(f"That is not a command.{guess} Type a cell such as B2, or help.")


def example_move(rules: Rules) -> str:
    return f"move {rules.ship_names[0].lower().removeprefix('ship ')} A1 v"


def _cell(rules: Rules, text: str) -> Cell:
    letter = text.strip("0123456789 ")
    cell = ord(letter) - ord("a"), int(text.replace(letter, "")) - 1
    if not (cell[0] < rules.rows and 0 <= cell[1] < rules.cols):
        corner = cell_name((rules.rows - 1, rules.cols - 1))
        raise RefusedError(f"{cell_name(cell)} is off the board, which runs from A1 to {corner}.")
    return cell


def _reposition(rules: Rules, text: str) -> Reposition:
    spellings = _ship_spellings(rules)
    # Only the longest is tried, or "carrier 7h" could be read as a ship "carrie", R7 and "h".
    spelling = max(filter(text.startswith, spellings), key=len, default=None)
    found = spelling and _PLACEMENT.fullmatch(text.removeprefix(spelling))
    if not spelling or not found:
        raise RefusedError(f"Name a ship, its top-left cell, and h or v: {example_move(rules)}")
    is_vertical = found["way"] in ("v", "vertical", "down")
    return Reposition(
        spellings[spelling], (*_cell(rules, found["cell"]), "V" if is_vertical else "H")
    )


def _ship_spellings(rules: Rules) -> dict[str, int]:
    """A ship goes by its name, its number from 1, or its symbol on the board."""
    spellings = {}
    for ship, name in enumerate(map(str.lower, rules.ship_names)):
        symbol = ship_symbol(rules, ship).lower()
        short = name.removeprefix("ship ").split()[0]
        for spelling in (name, name.replace(" ", ""), short, str(ship + 1), f"{symbol} "):
            spellings[spelling] = ship
    return spellings
