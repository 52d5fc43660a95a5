"""A terminal that shows scenes and reads lines."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from rich.console import Console, RenderableType
from rich.table import Table

from salvo_gym.render.scene import Scene
from salvo_gym.render.text import fitted

with suppress(ImportError):
    import readline  # noqa: F401  # Importing it gives `input` a history and line editing.


class Terminal:
    def __init__(self) -> None:
        self._console = Console()
        self.focus = -1  # Where only one board fits, its index in `Scene.boards`: 0 or -1.

    def show(self, scene: Scene) -> None:
        above_prompt = self._console.height - 1 if self._console.is_terminal else None
        self._show_page(fitted(scene, self._console, above_prompt, self.focus))

    def show_help(self, title: str, commands: Mapping[str, str]) -> None:
        table = Table(
            title=title,
            title_style="bold yellow",
            caption="Press Enter to go back to the board.",
            box=None,
            show_header=False,
        )
        table.add_column(style="bold", no_wrap=True)
        for command, meaning in commands.items():
            table.add_row(command, meaning)
        self._show_page(table)

    def flip(self) -> None:
        self.focus = 0 if self.focus == -1 else -1

    def converse(self, answer: Callable[[str], bool]) -> None:
        """Answer each line, until `answer` says to stop, Ctrl-C, or the end of input."""
        try:
            while answer(self._ask()):
                pass
        except (EOFError, KeyboardInterrupt):
            self._console.line()

    def _show_page(self, page: RenderableType) -> None:
        with self._console:  # Buffered, so that the screen doesn't flicker.
            self._console.clear()
            self._console.print(page)

    def _ask(self) -> str:
        try:
            line = input("> ")
        except UnicodeDecodeError:
            line = "\N{REPLACEMENT CHARACTER}"
        if not self._console.is_terminal:
            self._console.line()
        return line
