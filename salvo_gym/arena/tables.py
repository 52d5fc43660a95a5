"""Tables of text, for a terminal or for Markdown. Agents' names never turn into markup."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from salvo_gym.text import printable

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$]")
_PIPED_WIDTH = 1000


@dataclass(frozen=True)
class Table:
    """The first `labels` columns hold words, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1

    def to_markdown(self) -> str:
        rule = ["---" if column < self.labels else "---:" for column in range(len(self.header))]
        header, *rows = ([escape_markdown(c) for c in row] for row in (self.header, *self.rows))
        grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        parts = (f"## {escape_markdown(self.title)}", escape_markdown(self.note), grid)
        return "\n\n".join(part for part in parts if part)

    def to_rich(self) -> rich.table.Table:
        table = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for column, name in enumerate(self.header):
            is_label = column < self.labels
            table.add_column(_text(name), justify="left" if is_label else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*map(_text, row))
        return table


def print_tables(tables: Iterable[Table]) -> None:
    console = Console()
    if not console.is_terminal:  # A file or a pipe has no width to fold at.
        console.width = _PIPED_WIDTH
    for table in tables:
        console.print(_text(table.title), style="bold")
        if table.note:
            console.print(_text(table.note), style="dim")
        console.print(table.to_rich(), "")


def escape_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))


def rate_text(rate: float, interval: Sequence[float]) -> str:
    return f"{rate:.1%} ({100 * interval[0]:.1f}-{100 * interval[1]:.1f})"


def _text(text: str) -> Text:
    return Text(printable(text))
