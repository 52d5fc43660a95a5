"""Pictures and text of a game. `scene` says what to show; `picture` and `text` draw it."""

import os

# pygame greets on standard output when it is imported, which would spoil a program's own.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
