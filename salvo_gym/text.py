"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """One line, without codes that would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
