"""Reading and writing typed moves. Case, spaces and punctuation don't matter: `7b` is `B7`."""

import re
import unicodedata
from collections import defaultdict

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name
from salvo_gym.engine.fleets import Cell, Placement
from salvo_gym.engine.rules import Rules
from salvo_gym.play.refusals import RefusedError
from salvo_gym.render.text import ship_symbol
from salvo_gym.render.words import ship_name
from salvo_gym.text import did_you_mean

WORDS = ("start", "shuffle", "hint", "undo", "flip", "rematch", "help", "quit")
_SYNONYMS = {"?": "help", "exit": "quit"}
_SHORTEST_NICKNAME = 3

# Between digits only a comma is dropped, or B1.5 would be B15.
_PUNCTUATION = re.compile(r",|(?<![0-9])[^\w?]|[^\w?](?![0-9])|_")
# The patterns below are for text that has been through `plain_words`.
CELL = r"[a-z] ?[0-9]{1,9}|[0-9]{1,9} ?[a-z]"
_ROW_AND_COLUMN = re.compile(r"\brow ([a-z]) (?:and )?col(?:umn)? ?([0-9])")
_AT = r"(?: ?(?:at|on|around|cent(?:er|r)ed|cell)){0,3} ?"
SHOOT = rf"(?:fir(?:e|ing)|(?:shoot|attack)(?:ing)?){_AT}"
SCAN = rf"(?:sonar|ping(?:ing)?|scan(?:ning)?){_AT}"
_SHIFT = r"(?:move|place|put|reposition) ?(?:the |my )?"
_FIRE = re.compile(rf"(?:{SHOOT})?(?P<cell>{CELL})")
_PING = re.compile(rf"{SCAN}(?P<cell>{CELL})")
_MOVE = re.compile(rf"{_SHIFT}(?P<rest>.*)")
_PLACEMENT = re.compile(
    rf" ?(?:(?:to|at|on|from) )?(?P<cell>{CELL}) ?"
    r"(?:(?P<across>h|horizontal(?:ly)?|across|right)|(?P<down>v|vertical(?:ly)?|down)"
    rf"|(?:to )?(?P<end>{CELL}))?"
)


def read_command(rules: Rules, line: str) -> Move | str:
    """A move, one of `WORDS`, or `""` for an empty line. Anything else raises `RefusedError`."""
    word = read_word(line)
    if word is not None:
        return word
    if move := read_move(rules, line):
        return move
    first_word = plain_words(line).partition(" ")[0]
    hint = did_you_mean(first_word, {*WORDS, "sonar", "move"} - {first_word})
    raise RefusedError(f"That is not a command.{hint} Type a cell such as B2, or help.")


def read_move(rules: Rules, line: str) -> Move | None:
    """The move that the whole line is, if it is one. A faulty move raises `RefusedError`."""
    text = _ROW_AND_COLUMN.sub(r"\1\2", plain_words(line))
    unspaced = text.replace(" ", "")
    if found := _FIRE.fullmatch(unspaced):
        return Fire(read_cell(rules, found["cell"]))
    if found := _PING.fullmatch(unspaced):
        return Ping(read_cell(rules, found["cell"]))
    if found := _MOVE.fullmatch(text):
        return _reposition(rules, found["rest"])
    if text.startswith(tuple(f"{name.lower()} " for name in rules.ship_names)):
        return _reposition(rules, text)
    if text in ("sonar", "ping"):
        raise RefusedError("Say where to ping, as in: sonar B2")
    return None


def read_word(line: str) -> str | None:
    """One of `WORDS`, `""` for an empty line, or else `None`."""
    if not line.strip():
        return ""
    word = plain_words(line).replace(" ", "")
    word = _SYNONYMS.get(word, word)
    return word if word in WORDS else None


def write_move(rules: Rules, move: Move) -> str:
    """A move as `read_command` reads it."""
    match move:
        case Fire(cell):
            return f"fire {cell_name(cell)}"
        case Ping(cell):
            return f"sonar {cell_name(cell)}"
        case Reposition(ship, (row, col, way)):
            name = rules.ship_names[ship].lower().removeprefix("ship ")
            return f"move {name} {cell_name((row, col))} {way.lower()}"


def example_move(rules: Rules) -> str:
    return write_move(rules, Reposition(0, (0, 0, "V")))


def moves_explained(rules: Rules) -> dict[str, str]:
    """An example of each kind of move that the rules have, and what it does."""
    again = " A hit earns another shot." if rules.extra_shot else ""
    moves = {"B2": f"Fire at row B, column 2.{again}"}
    if rules.sonar:
        moves["sonar B2"] = "Instead of firing, find the ships in the 3x3 window around a cell."
    if rules.reposition:
        moves[example_move(rules)] = (
            "Once a game, before firing, move a ship that is afloat. Give its new top-left cell, "
            "and h (across) or v (down), or else its two ends. It is whole again, and the enemy's "
            "findings go stale."
        )
    return moves


def plain_words(line: str) -> str:
    """The line in small letters, with single spaces in place of punctuation."""
    text = unicodedata.normalize("NFKC", line).lower()
    return " ".join(_PUNCTUATION.sub(" ", text).split())


def read_cell(rules: Rules, text: str) -> Cell:
    """The cell that a match of `CELL` names. One that is off the board is refused."""
    letter = text.strip("0123456789 ")
    row = ord(letter) - ord("a")
    col = int(text.replace(letter, "")) - 1
    cell = (row, col)
    if not (row < rules.rows and 0 <= col < rules.cols):
        corner = cell_name((rules.rows - 1, rules.cols - 1))
        raise RefusedError(f"{cell_name(cell)} is off the board, which runs from A1 to {corner}.")
    return cell


def _reposition(rules: Rules, text: str) -> Reposition:
    spellings = ship_spellings(rules)
    # Only the longest is tried, or "carrier 7h" could be read as a ship "carrie", R7 and "h".
    spelling = max(filter(text.startswith, spellings), key=len, default=None)
    if spelling is None:
        raise _how_to_move(rules)
    found = _PLACEMENT.fullmatch(text.removeprefix(spelling))
    if found is None:
        raise _how_to_move(rules)
    ship = spellings[spelling]
    cell = read_cell(rules, found["cell"])
    if found["end"]:
        other_end = read_cell(rules, found["end"])
        return Reposition(ship, _placement_between(rules, ship, cell, other_end))
    if rules.fleet[ship] == 1 or found["across"]:
        return Reposition(ship, (*cell, "H"))
    if found["down"]:
        return Reposition(ship, (*cell, "V"))
    raise _how_to_move(rules)


def _how_to_move(rules: Rules) -> RefusedError:
    return RefusedError(
        f"Name a ship, its top-left cell, and h or v (or its two ends): {example_move(rules)}"
    )


def _placement_between(rules: Rules, ship: int, *ends: Cell) -> Placement:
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


def ship_spellings(rules: Rules) -> dict[str, int]:
    """A ship goes by its number from 1, its symbol, or any start of its name that is its alone."""
    names = [name.lower() for name in rules.ship_names]
    ships_by_nickname = defaultdict(set)
    for ship, name in enumerate(names):
        for form in (name, name.replace(" ", ""), *name.split()):
            for length in range(_SHORTEST_NICKNAME, len(form) + 1):
                ships_by_nickname[form[:length].strip()].add(ship)
    spellings = {
        nickname: min(ships) for nickname, ships in ships_by_nickname.items() if len(ships) == 1
    }
    for ship, name in enumerate(names):
        symbol = ship_symbol(rules, ship).lower()
        # A symbol needs a space after it, or it would be a cell's row.
        for spelling in (name, name.replace(" ", ""), str(ship + 1), f"{symbol} "):
            spellings[spelling] = ship
    return spellings
