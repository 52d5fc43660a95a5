"""A comparison as files: JSON, Markdown, LaTeX, a CSV row for each game, and a plot."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from salvo_gym.arena.comparison import Comparison
from salvo_gym.arena.methods import curve_of
from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.series import Outcome
from salvo_gym.arena.sources import AgentSource, name_of
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.files import check_distinct, check_writable, replacing, write_text
from salvo_gym.text import printable

_WRITERS: dict[str, Callable[[Comparison], str]] = {
    ".json": lambda comparison: json.dumps(comparison.to_json(), indent=2) + "\n",
    ".md": Comparison.to_markdown,
    ".tex": Comparison.to_latex,
}
_CSV = ".csv"
_REPORT = (*(f"comparison{suffix}" for suffix in _WRITERS), f"games{_CSV}")
_PLOTS = ("curves.png", "curves.pdf")


class ComparisonFiles:
    """The files that `out` and `report` ask for, of methods with these runs."""

    def __init__(
        self,
        runs: Mapping[str, Sequence[AgentSource]],
        out: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        report: str | os.PathLike[str] | None,
    ) -> None:
        self._labels = [
            (_cell(name), number, _cell(name_of(run)))
            for name, method in runs.items()
            for number, run in enumerate(method, 1)
        ]
        self._paths = [Path(out)] if isinstance(out, str | os.PathLike) else list(map(Path, out))
        self._curves = {}
        self._plots = []
        if report is not None:
            self._paths += [Path(report, name) for name in _REPORT]
            for name, method in runs.items():
                if curves := list(filter(None, map(curve_of, method))):
                    self._curves[name] = curves
            self._plots = [Path(report, name) for name in _PLOTS if self._curves]

    def check(
        self, record: str | os.PathLike[str] | None, inputs: Iterable[Path], *, overwrite: bool
    ) -> None:
        """Find out that a file can't be written before the games are played."""
        for path in self._paths:
            if path.suffix.lower() not in (*_WRITERS, _CSV):
                raise ValueError(f"{path} must end in .json, .csv, .md or .tex, to say its format.")
        paths = [*self._paths, *self._plots]
        check_distinct(*paths, None if record is None else Path(record), inputs=inputs)
        for path in paths:
            check_writable(path, overwrite=overwrite)

    @contextmanager
    def listing_games(self, series: Pairing) -> Iterator[Callable[[Outcome], None]]:
        """A function that adds an outcome's games to the CSV files, so that none need be kept."""
        with ExitStack() as stack:
            paths = [path for path in self._paths if path.suffix.lower() == _CSV]
            files = [stack.enter_context(replacing(path)) for path in paths]

            def write(rows: Iterable[Sequence[object]]) -> None:
                if files:
                    csv.writer(text := io.StringIO()).writerows(rows)
                    for file in files:
                        file.write(text.getvalue().encode())

            write([("method", "run", "agent", "game", "seed", "won", "turns")])
            yield lambda outcome: write(self._rows(series, outcome))

    def write(self, comparison: Comparison) -> None:
        for path in self._paths:
            if writer := _WRITERS.get(path.suffix.lower()):
                write_text(path, writer(comparison))
        if self._plots:
            from salvo_gym.arena.report.curves import plot_curves  # It loads matplotlib.

            figure = plot_curves(self._curves)
            for path in self._plots:
                with replacing(path) as file:
                    figure.savefig(file, format=path.suffix[1:])

    def _rows(self, series: Pairing, outcome: Outcome) -> Iterator[Sequence[object]]:
        seeds = game_seeds(series.seed, len(outcome.wins), start=outcome.start, among=series.among)
        games = zip(seeds.tolist(), outcome.wins, outcome.turns, strict=True)
        for number, game in enumerate(games, outcome.start + 1):
            yield *self._labels[outcome.index], number, *game


def _cell(name: str) -> str:
    """Spreadsheets take a cell that begins with one of these signs for a formula."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
