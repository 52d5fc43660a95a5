"""A terminal that shows scenes and reads lines."""

from contextlib import suppress

from rich.console import Console, RenderableType

from salvo_gym.render.scene import Scene
from salvo_gym.render.text import fitted

with suppress(ImportError):
    import readline  # noqa: F401  # Importing it gives `input` a history and line editing.


class Terminal:
    def __init__(self) -> None:
        self._console = Console()
        self.focus = -1  # The board to show where only one fits.

    def show(self, scene: Scene) -> None:
        above_prompt = self._console.height - 1 if self._console.is_terminal else None
        self.show_page(fitted(scene, self._console, above_prompt, self.focus))

    def show_page(self, page: RenderableType) -> None:
        with self._console:  # Buffered, so that the screen doesn't flicker.
            self._console.clear()
            self._console.print(page)

    def flip(self) -> None:
        self.focus = -1 - self.focus

    def ask(self) -> str:
        """The next line. At the end of input it raises `EOFError`."""
        try:
            line = input("> ")
        except UnicodeDecodeError:
            line = "\N{REPLACEMENT CHARACTER}"
        if not self._console.is_terminal:
            self._console.line()
        return line

    def leave_prompt(self) -> None:
        self._console.line()
