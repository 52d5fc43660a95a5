"""Users' text and warnings, made safe to show."""

# Python calls these unprintable, but Persian, the Indian scripts and emoji are spelled with them.
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"


def printable(text: str) -> str:
    """One line, without codes that would steer a terminal."""
    return "".join(_printable_character(character) for character in text)


def _printable_character(character: str) -> str:
    if character.isspace():
        return " "
    return character if character.isprintable() or character in _JOINERS else "?"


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
