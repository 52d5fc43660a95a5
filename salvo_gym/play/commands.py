"""Reading what a player types. Case, spaces and punctuation don't matter, and `7b` is `B7`."""

import difflib
import re
import unicodedata
from collections import defaultdict

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name
from salvo_gym.engine.fleets import Cell, Placement
from salvo_gym.engine.rules import Rules
from salvo_gym.play.refusals import RefusedError
from salvo_gym.render.text import ship_symbol
from salvo_gym.render.words import ship_name

WORDS = ("start", "shuffle", "hint", "flip", "rematch", "help", "quit")
_SYNONYMS = {"?": "help", "exit": "quit"}
_SHORTEST_NICKNAME = 3

# Between digits only a comma is dropped, or B1.5 would be B15.
_PUNCTUATION = re.compile(r",|(?<![0-9])[^\w?]|[^\w?](?![0-9])|_")
_CELL = r"[a-z] ?[0-9]{1,9}|[0-9]{1,9} ?[a-z]"
_FIRE = re.compile(rf"(?:(?:fire|shoot|attack)(?:at|on)?)?(?P<cell>{_CELL})")
_PING = re.compile(rf"(?:sonar|ping|scan)(?:at|on)?(?P<cell>{_CELL})")
_MOVE = re.compile(r"(?:move|place|put|reposition) ?(?:the |my )?(?P<rest>.*)")
_PLACEMENT = re.compile(
    rf" ?(?:(?:to|at|on|from) )?(?P<cell>{_CELL}) ?"
    r"(?:(?P<across>h|horizontal(?:ly)?|across|right)|(?P<down>v|vertical(?:ly)?|down)"
    rf"|(?:to )?(?P<end>{_CELL}))?"
)


def read_command(rules: Rules, line: str) -> Move | str:
    """A move, one of `WORDS`, or `""` for an empty line. Anything else raises `RefusedError`."""
    plain = unicodedata.normalize("NFKC", line).lower()
    text = " ".join(_PUNCTUATION.sub(" ", plain).split())
    word = text.replace(" ", "")
    if not plain.strip() or word in WORDS or word in _SYNONYMS:
        return _SYNONYMS.get(word, word)
    if found := _FIRE.fullmatch(word):
        return Fire(_cell(rules, found["cell"]))
    if found := _PING.fullmatch(word):
        return Ping(_cell(rules, found["cell"]))
    if found := _MOVE.fullmatch(text):
        return _reposition(rules, found["rest"])
    if word in ("sonar", "ping"):
        raise RefusedError("Say where to ping, as in: sonar B2")
    nearest = difflib.get_close_matches(text.partition(" ")[0], (*WORDS, "sonar", "move"), n=1)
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
        raise _how_to_move(rules)
    ship, cell = spellings[spelling], _cell(rules, found["cell"])
    if found["end"]:
        return Reposition(ship, _between(rules, ship, cell, _cell(rules, found["end"])))
    if rules.fleet[ship] == 1 or found["across"]:
        return Reposition(ship, (*cell, "H"))
    if found["down"]:
        return Reposition(ship, (*cell, "V"))
    raise _how_to_move(rules)


def _how_to_move(rules: Rules) -> RefusedError:
    return RefusedError(
        f"Name a ship, its top-left cell, and h or v (or its two ends): {example_move(rules)}"
    )


def _between(rules: Rules, ship: int, *ends: Cell) -> Placement:
    (row, col), (last_row, last_col) = sorted(ends)
    span = " to ".join(map(cell_name, ends))
    if row != last_row and col != last_col:
        raise RefusedError(f"{span} is not along a row or a column.")
    length = 1 + (last_row - row) + (last_col - col)
    if length != rules.fleet[ship]:
        raise RefusedError(
            f"The length of {ship_name(rules, ship)} is {rules.fleet[ship]}, "
            f"but that of {span} is {length}."
        )
    return row, col, "H" if row == last_row else "V"


def _ship_spellings(rules: Rules) -> dict[str, int]:
    """A ship goes by its number from 1, its symbol, or any start of its name that is its alone."""
    ships = defaultdict(set)
    for ship, name in enumerate(map(str.lower, rules.ship_names)):
        for form in (name, name.replace(" ", ""), *name.split()):
            for length in range(_SHORTEST_NICKNAME, len(form) + 1):
                ships[form[:length].strip()].add(ship)
    spellings = {nickname: min(found) for nickname, found in ships.items() if len(found) == 1}
    for ship, name in enumerate(map(str.lower, rules.ship_names)):
        symbol = ship_symbol(rules, ship).lower()
        spellings |= dict.fromkeys((name, name.replace(" ", ""), str(ship + 1), f"{symbol} "), ship)
    return spellings
