"""Reading the results that a player of `salvo advise` types, such as `B7 sunk cruiser`."""

import re
from dataclasses import dataclass

from salvo_gym.engine.fleets import Cell
from salvo_gym.engine.options import STANDARD_FLEET
from salvo_gym.engine.rules import Rules
from salvo_gym.play.commands import CELL, SCAN, SHOOT, plain_words, read_cell, ship_spellings
from salvo_gym.play.refusals import RefusedError
from salvo_gym.text import did_you_mean

_TURN_NUMBER = re.compile(r"^\s*[0-9]+[.)]\s")
_RESULTS = {
    **dict.fromkeys(("m", "miss", "missed", "water"), "miss"),
    **dict.fromkeys(("h", "hit"), "hit"),
    **dict.fromkeys(("s", "sunk", "sank", "sink"), "sunk"),
}
_SHOT_REPORT = re.compile(
    rf"(?:(?:{SHOOT})?(?P<cell>{CELL}) ?|(?:i|you|it|that) )?(?:is |s |was )?(?:an? )?"
    r"(?:hit (?:and )?(?=s[aiu]nk))?"
    # A result's letter comes last, or before a cell. Before a number it would be a row's.
    r"(?P<result>missed|miss|water|hit|s[aiu]nk|[mhs]$|[mh](?= [a-z] ?[0-9]))(?P<rest>.*)"
)
_STILL_AFLOAT = re.compile(
    r"(?:but )?(?:(?:not|did not|didn t) (?:yet )?s[iu]nk(?: yet)?|(?:still )?afloat)"
)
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
    rf"(?:{SCAN}(?P<cell>{CELL})\b ?|(?=found|none|nothing|clear))(?:found ?)?"
    r"(?:(?P<none>none|nothing|clear)|(?P<rest>.*))"
)
_MOVED = re.compile(r"(?:the |an? )?(?:enemy )?(?:ship )?(?:moved|repositioned)(?: a ship)?")
_CELL_WORD = re.compile(r"\b(?:[a-z] ?[0-9]{1,9}|[0-9]{1,9}[a-z])\b")
_FILLER = re.compile(r"\b(?:at|on|to|from|and|the|my|your|a|of|length)\b")


@dataclass(frozen=True)
class MoveReport:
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


def read_report(rules: Rules, line: str) -> MoveReport:
    """A line such as `miss`, `B7 sunk cruiser`, `sonar E5: D4 D5` or `moved`."""
    line = _TURN_NUMBER.sub("", line)
    text = plain_words(_ARTICLE_AND_LENGTH.sub(r"\g<result> length \g<length>", line))
    if _MOVED.fullmatch(text):
        return MoveReport("moved")
    if found := _PING_REPORT.fullmatch(text):
        return _ping_report(rules, found, line)
    found = _SHOT_REPORT.fullmatch(text)
    report = _shot_report(rules, found, line) if found else None
    if report is None:
        last_word = text.rpartition(" ")[2]
        hint = did_you_mean(last_word, {"miss", "hit", "sunk", "moved", "undo"} - {last_word})
        raise RefusedError(f"That is not a result.{hint} One is miss, hit or sunk, as in: B2 hit")
    return report


def _ping_report(rules: Rules, found: re.Match[str], line: str) -> MoveReport:
    cells, words = _cells_and_words(rules, found["rest"] or "")
    found_nothing = found["none"] or line.rstrip().endswith(":")
    if words or not (cells or found_nothing):
        raise RefusedError("Say what the ping found, as in sonar E5: D4 D5, or sonar E5: none.")
    centre = read_cell(rules, found["cell"]) if found["cell"] else None
    return MoveReport("found", centre, cells)


def _shot_report(rules: Rules, found: re.Match[str], line: str) -> MoveReport | None:
    """`None` if the words after the result make no sense with it."""
    result = _RESULTS[found["result"]]
    cells, words = _cells_and_words(rules, found["rest"])
    shot = read_cell(rules, found["cell"]) if found["cell"] else None
    if shot is None and len(cells) == 1:  # The cell came last, as in "hit at B7".
        shot = cells[0]
        cells = ()

    if result == "sunk":
        ship, lengths = _named_ship(rules, words)
        return MoveReport(result, shot, cells, ship, lengths)
    if cells or (result == "miss" and words):
        return None
    if result == "hit":
        unclear = _ARTICLE_AND_LENGTH.search(line)
        if unclear and shot is None:
            number = unclear["length"]
            raise RefusedError(
                f"That may be the cell A{number}, or a ship of {number}. "
                f"Type A{number} hit, or hit."
            )
        # Under some rules a hit names its ship. That is checked, though it isn't used.
        _named_ship(rules, _STILL_AFLOAT.sub("", words).strip())
    return MoveReport(result, shot)


def _cells_and_words(rules: Rules, text: str) -> tuple[tuple[Cell, ...], str]:
    """The cells in `text`, and its other words without filler such as "the"."""
    cells = tuple(read_cell(rules, cell) for cell in _CELL_WORD.findall(text))
    words = _FILLER.sub("", _CELL_WORD.sub("", text))
    return cells, " ".join(words.split())


def _named_ship(rules: Rules, words: str) -> tuple[int | None, tuple[int, ...]]:
    """The ship that is named, and the lengths that it may have. A bare number is a length."""
    if words in ("", "ship"):
        return None, ()
    if found := _LENGTH.fullmatch(words):
        number = found["length"]
        length = int(number) if number.isdecimal() else _NUMBERS.index(number) + 1
        return None, (length,)
    spellings = {spelling.strip(): ship for spelling, ship in ship_spellings(rules).items()}
    # Hasbro's older sets have a Cruiser of 3, and a Destroyer of 2.
    if rules.fleet == STANDARD_FLEET and words == "cruiser":
        return spellings["destroyer"], (3,)
    if rules.fleet == STANDARD_FLEET and words == "destroyer":
        return spellings["destroyer"], (3, 2)
    ship = spellings.get(words.removeprefix("aircraft "))
    if ship is None:
        raise RefusedError(f"Name one of the ships, or its length: {', '.join(rules.ship_names)}.")
    return ship, (rules.fleet[ship],)
