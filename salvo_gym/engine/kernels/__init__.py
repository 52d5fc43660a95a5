"""The compiled rules. Only the engine and compiled players may import from here."""
