"""Reading moves and their results. Case, spaces and punctuation don't matter: `7b` is `B7`."""

import difflib
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name
from salvo_gym.engine.fleets import Cell, Placement
from salvo_gym.engine.options import STANDARD_FLEET
from salvo_gym.engine.rules import Rules
from salvo_gym.play.refusals import RefusedError
from salvo_gym.render.text import ship_symbol
from salvo_gym.render.words import ship_name

WORDS = ("start", "shuffle", "hint", "undo", "flip", "rematch", "help", "quit")
_SYNONYMS = {"?": "help", "exit": "quit"}
_SHORTEST_NICKNAME = 3

# Between digits only a comma is dropped, or B1.5 would be B15.
_PUNCTUATION = re.compile(r",|(?<![0-9])[^\w?]|[^\w?](?![0-9])|_")
_CELL = r"[a-z] ?[0-9]{1,9}|[0-9]{1,9} ?[a-z]"
_ROW_AND_COLUMN = re.compile(r"\brow ([a-z]) (?:and )?col(?:umn)? ?([0-9])")
_AT = r"(?: ?(?:at|on|around|cent(?:er|r)ed|cell)){0,3} ?"
_SHOOT = rf"(?:fir(?:e|ing)|(?:shoot|attack)(?:ing)?){_AT}"
_SCAN = rf"(?:sonar|ping(?:ing)?|scan(?:ning)?){_AT}"
_SHIFT = r"(?:move|place|put|reposition) ?(?:the |my )?"
_FIRE = re.compile(rf"(?:{_SHOOT})?(?P<cell>{_CELL})")
_PING = re.compile(rf"{_SCAN}(?P<cell>{_CELL})")
_MOVE = re.compile(rf"{_SHIFT}(?P<rest>.*)")
_PLACEMENT = re.compile(
    rf" ?(?:(?:to|at|on|from) )?(?P<cell>{_CELL}) ?"
    r"(?:(?P<across>h|horizontal(?:ly)?|across|right)|(?P<down>v|vertical(?:ly)?|down)"
    rf"|(?:to )?(?P<end>{_CELL}))?"
)

_RESULTS = {
    **dict.fromkeys(("m", "miss", "missed", "water"), "miss"),
    **dict.fromkeys(("h", "hit"), "hit"),
    **dict.fromkeys(("s", "sunk", "sank", "sink"), "sunk"),
}
_SHOT_REPORT = re.compile(
    rf"(?:(?:{_SHOOT})?(?P<cell>{_CELL}) ?|(?:i|you|it|that) )?(?:is |s |was )?(?:an? )?"
    r"(?:hit (?:and )?(?=s[aiu]nk))?"
    # A result's letter comes last, or before a cell. Before a number it would be a row's.
    r"(?P<result>missed|miss|water|hit|s[aiu]nk|[mhs]$|[mh](?= [a-z] ?[0-9]))(?P<rest>.*)"
)
_STILL_AFLOAT = re.compile(r"(?:but )?(?:not (?:yet )?sunk(?: yet)?|(?:still )?afloat)")
# In "sunk a 3", "a" is no row, unless another cell is spelled so too, as in "sunk a 3 to a 5".
_ARTICLE_AND_LENGTH = re.compile(
    r"(?i)(?P<result>hit|s[aiu]nk)\W+an?\s+(?P<length>[0-9]+)(?!.*\b[a-z]\s[0-9])"
)
_NUMBERS = ("one", "two", "three", "four", "five", "six")
_LENGTH = re.compile(
    rf"(?:size )?(?P<length>[0-9]{{1,9}}|{'|'.join(_NUMBERS)})"
    r"(?: ?(?:cells?|squares?|long|ship|boat))*"
)
_PING_REPORT = re.compile(
    rf"(?:{_SCAN}(?P<cell>{_CELL})\b ?|(?=found|no|clear))(?:found ?)?"
    r"(?:(?P<none>none|nothing|clear)|(?P<rest>.*))"
)
_MOVED = re.compile(r"(?:the |an? )?(?:enemy )?(?:ship )?(?:moved|repositioned)(?: a ship)?")
_CELL_WORD = re.compile(r"\b(?:[a-z] ?[0-9]{1,9}|[0-9]{1,9}[a-z])\b")
_FILLER = re.compile(r"\b(?:at|on|to|from|and|the|my|your|a|of|length)\b")


@dataclass(frozen=True)
class Report:
    """What came of a move in a game that is played elsewhere.

    Attributes:
        result: "miss", "hit" or "sunk" for a shot, "found" for a ping, or the enemy "moved".
        cell: Of the shot or the ping; `None` stands for the one that was advised.
        cells: What the ping found, or some cells of the ship that sank, its ends among them.
        ship: The ship that was named.
        lengths: Those that the ship may have; none if nothing was said of it.
    """

    result: str
    cell: Cell | None = None
    cells: tuple[Cell, ...] = ()
    ship: int | None = None
    lengths: tuple[int, ...] = ()


def read_command(rules: Rules, line: str) -> Move | str:
    """A move, one of `WORDS`, or `""` for an empty line. Anything else raises `RefusedError`."""
    if (word := read_word(line)) is not None:
        return word
    if move := read_move(rules, line):
        return move
    guess = _guess(_plain(line).partition(" ")[0], (*WORDS, "sonar", "move"))
    raise RefusedError(f"That is not a command.{guess} Type a cell such as B2, or help.")


def read_move(rules: Rules, line: str) -> Move | None:
    """The move that the whole line is, if it is one. A faulty move raises `RefusedError`."""
    text = _ROW_AND_COLUMN.sub(r"\1\2", _plain(line))
    if found := _FIRE.fullmatch(text.replace(" ", "")):
        return Fire(_cell(rules, found["cell"]))
    if found := _PING.fullmatch(text.replace(" ", "")):
        return Ping(_cell(rules, found["cell"]))
    if found := _MOVE.fullmatch(text):
        return _reposition(rules, found["rest"])
    if text.startswith(tuple(f"{name.lower()} " for name in rules.ship_names)):
        return _reposition(rules, text)
    if text in ("sonar", "ping"):
        raise RefusedError("Say where to ping, as in: sonar B2")
    return None


def read_word(line: str) -> str | None:
    """One of `WORDS`, `""` for an empty line, or else `None`."""
    word = _plain(line).replace(" ", "")
    word = _SYNONYMS.get(word, word)
    return word if word in WORDS or not line.strip() else None


def read_report(rules: Rules, line: str) -> Report:
    """A line such as `miss`, `B7 sunk cruiser`, `sonar E5: D4 D5` or `moved`."""
    line = re.sub(r"^\s*[0-9]+[.)]\s", "", line)  # People number their turns.
    text = _plain(_ARTICLE_AND_LENGTH.sub(r"\g<result> length \g<length>", line))
    if _MOVED.fullmatch(text):
        return Report("moved")
    if found := _PING_REPORT.fullmatch(text):
        cells, words = _cells_and_words(rules, found["rest"] or "")
        if words or not (cells or found["none"] or line.rstrip().endswith(":")):
            raise RefusedError("Say what the ping found, as in sonar E5: D4 D5, or sonar E5: none.")
        return Report("found", _cell(rules, found["cell"]) if found["cell"] else None, cells)
    if found := _SHOT_REPORT.fullmatch(text):
        result = _RESULTS[found["result"]]
        cells, words = _cells_and_words(rules, found["rest"])
        shot = _cell(rules, found["cell"]) if found["cell"] else None
        if shot is None and len(cells) == 1:
            shot, cells = cells[0], ()
        if result == "sunk":
            return Report(result, shot, cells, *_sunk_ship(rules, words))
        if result == "hit" and not cells:
            if shot is None and (unclear := _ARTICLE_AND_LENGTH.search(line)):
                number = unclear["length"]
                raise RefusedError(
                    f"That may be the cell A{number}, or a ship of {number}. "
                    f"Type A{number} hit, or hit."
                )
            # Under some rules a hit names its ship. That is checked, though it isn't used.
            _sunk_ship(rules, _STILL_AFLOAT.sub("", words).strip())
            return Report(result, shot)
        if not cells and not words:
            return Report(result, shot)
    guess = _guess(text.rpartition(" ")[2], ("miss", "hit", "sunk", "moved", "undo"))
    raise RefusedError(f"That is not a result.{guess} One is miss, hit or sunk, as in: B2 hit")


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


def _plain(line: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", line).lower()).split())


def _guess(word: str, words: tuple[str, ...]) -> str:
    nearest = difflib.get_close_matches(word, set(words) - {word}, n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def _cells_and_words(rules: Rules, text: str) -> tuple[tuple[Cell, ...], str]:
    cells = tuple(_cell(rules, cell) for cell in _CELL_WORD.findall(text))
    return cells, " ".join(_FILLER.sub("", _CELL_WORD.sub("", text)).split())


def _sunk_ship(rules: Rules, words: str) -> tuple[int | None, tuple[int, ...]]:
    """The ship that is named, and the lengths that it may have. A bare number is a length."""
    if words in ("", "ship"):
        return None, ()
    if found := _LENGTH.fullmatch(words):
        length = found["length"]
        return None, (int(length) if length.isdecimal() else _NUMBERS.index(length) + 1,)
    spellings = {spelling.strip(): ship for spelling, ship in _ship_spellings(rules).items()}
    # Hasbro's older sets have a Cruiser of 3, and a Destroyer of 2.
    if rules.fleet == STANDARD_FLEET and words == "cruiser":
        return spellings["destroyer"], (3,)
    if rules.fleet == STANDARD_FLEET and words == "destroyer":
        return spellings["destroyer"], (3, 2)
    if (ship := spellings.get(words.removeprefix("aircraft "))) is None:
        raise RefusedError(f"Name one of the ships, or its length: {', '.join(rules.ship_names)}.")
    return ship, (rules.fleet[ship],)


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
