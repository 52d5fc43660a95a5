"""Users' text and warnings, made safe to show, and suggestions for mistyped words."""

import difflib
from collections.abc import Iterable

# Python calls these unprintable, but Persian, the Indian scripts and emoji are spelled with them.
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


def printable(text: str) -> str:
    """One line, without codes that would steer a terminal."""
    return "".join(_printable_character(character) for character in text)


def _printable_character(character: str) -> str:
    if character.isspace():
        return " "
    return character if character.isprintable() or character in _JOINERS else "?"


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A space and a sentence that suggests the nearest choice, or nothing if none is near."""
    nearest = difflib.get_close_matches(str(word).lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def plain_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    line: str | None = None,
) -> str:
    """A `warnings.formatwarning` of one line. Only a warning about code says where that is."""
    place = "" if issubclass(category, UserWarning) else f" ({filename}, line {lineno})"
    return f"Warning: {printable(f'{message}{place}')}\n"
