"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """One line, without codes that would steer a terminal."""
    spaced = (" " if character.isspace() else character for character in text)
    return "".join(character if character.isprintable() else "?" for character in spaced)
