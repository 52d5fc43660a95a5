"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def progress_bar(unit: str, total: int, *, is_shown: bool) -> Iterator[Callable[[int], None]]:
    """A function that advances the bar. Away from a terminal, nothing is drawn."""
    console = Console(stderr=True)
    if not (is_shown and console.is_terminal):
        yield lambda _: None
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True) as progress:
        yield partial(progress.advance, progress.add_task(unit, total=total))
