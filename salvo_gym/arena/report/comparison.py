"""A comparison as files: JSON, Markdown, LaTeX, a CSV row for each game, and plots."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, product
from pathlib import Path

from salvo_gym.arena.playing.pairing import Pairing
from salvo_gym.arena.playing.series import Outcome
from salvo_gym.arena.statistics.curves import GAPS, SCORES, Curve, curve_of
from salvo_gym.arena.statistics.results import Comparison
from salvo_gym.arena.tables import csv_cell
from salvo_gym.atomic import replacing
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.files import check_outputs, write_text
from salvo_gym.players.registry import AgentSource, parse_agent

_WRITERS: dict[str, Callable[[Comparison], str]] = {
    ".json": lambda comparison: json.dumps(comparison.to_json(), indent=2) + "\n",
    ".md": Comparison.to_markdown,
    ".tex": Comparison.to_latex,
}
_CSV = ".csv"
_REPORT = (*(f"comparison{suffix}" for suffix in _WRITERS), f"games{_CSV}")
_PLOTS = {SCORES: ("curves.png", "curves.pdf"), GAPS: ("gap.png", "gap.pdf")}


class ComparisonFiles:
    """The files that `out` and `report` ask for, of methods with these runs."""

    def __init__(
        self,
        runs: Mapping[str, Sequence[AgentSource]],
        out: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        report: str | os.PathLike[str] | None,
    ) -> None:
        self._labels = [
            (csv_cell(name), number, csv_cell(parse_agent(run).name))
            for name, method in runs.items()
            for number, run in enumerate(method, 1)
        ]
        self._paths = [Path(out)] if isinstance(out, str | os.PathLike) else list(map(Path, out))
        self._curves: dict[tuple[str, str], dict[str, list[Curve]]] = {}
        self._plots: dict[tuple[str, str], list[Path]] = {}
        if report is not None:
            self._paths += [Path(report, name) for name in _REPORT]
            for columns, (name, method) in product(_PLOTS, runs.items()):
                if curves := [curve for run in method if (curve := curve_of(run, columns))]:
                    self._curves.setdefault(columns, {})[name] = curves
                    self._plots[columns] = [Path(report, file) for file in _PLOTS[columns]]

    def check(
        self, record: str | os.PathLike[str] | None, inputs: Iterable[Path], *, overwrite: bool
    ) -> None:
        """Find out that a file can't be written before the games are played."""
        for path in self._paths:
            if path.suffix.lower() not in (*_WRITERS, _CSV):
                raise ValueError(f"{path} must end in .json, .csv, .md or .tex, to say its format.")
        plots = chain(*self._plots.values())
        check_outputs(*self._paths, *plots, record, inputs=inputs, overwrite=overwrite)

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
        for columns, paths in self._plots.items():
            _draw(columns, self._curves[columns], paths)

    def _rows(self, series: Pairing, outcome: Outcome) -> Iterator[Sequence[object]]:
        seeds = game_seeds(series.seed, len(outcome.wins), start=outcome.start, among=series.among)
        games = zip(seeds.tolist(), outcome.wins, outcome.turns, strict=True)
        for number, game in enumerate(games, outcome.start + 1):
            yield *self._labels[outcome.index], number, *game


def _draw(columns: tuple[str, str], curves: dict[str, list[Curve]], paths: list[Path]) -> None:
    from salvo_gym.arena.report import plots  # Importing matplotlib takes half a second.

    plot = plots.plot_gaps if columns == GAPS else plots.plot_scores
    plots.save(plot(curves), *paths)
