"""Users' text and warnings, made safe to show."""


def printable(text: str) -> str:
    """One line, without codes that would steer a terminal."""
    spaced = (" " if character.isspace() else character for character in text)
    return "".join(character if character.isprintable() else "?" for character in spaced)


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
