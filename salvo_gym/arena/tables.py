"""Tables of text, for a terminal, Markdown or LaTeX. Agents' names never turn into markup."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from salvo_gym.text import printable

TABLE_SUFFIXES = (".json", ".csv", ".md", ".tex")

_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX_MARKS = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*-`'"}  # These act on their neighbours.
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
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

    def to_latex(self) -> str:
        def line(cells: Sequence[str], labels: int) -> str:
            figures = [_latex(cell).replace("{-}", "$-$") for cell in cells[labels:]]
            return " & ".join([*map(_latex, cells[:labels]), *figures]) + r" \\"

        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(f'{self.title}. {self.note}')}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line(self.header, len(self.header)),
            r"\midrule",
            *(line(row, self.labels) for row in self.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines)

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


def check_table_names(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in TABLE_SUFFIXES:
            raise ValueError(f"{path} must end in .json, .csv, .md or .tex, to say its format.")


def print_tables(tables: Iterable[Table], console: Console | None = None) -> None:
    console = console or Console()
    if not console.is_terminal:  # A file or a pipe has no width to fold at.
        console.width = _PIPED_WIDTH
    for table in tables:
        console.print(_text(table.title), style="bold")
        if table.note:
            console.print(_text(table.note), style="dim")
        console.print(table.to_rich(), "")


def tables_text(tables: Iterable[Table]) -> str:
    text = io.StringIO()
    print_tables(tables, Console(file=text, force_terminal=False, force_jupyter=False))
    return text.getvalue().rstrip()


def escape_markdown(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", printable(text))


def rate_text(rate: float, interval: Sequence[float]) -> str:
    low, high = interval
    return f"{rate:.1%} ({100 * low:.1f}-{100 * high:.1f})"


def _latex(text: str) -> str:
    return printable(text).translate(_LATEX_MARKS)


def _text(text: str) -> Text:
    return Text(printable(text))
