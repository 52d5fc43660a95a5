"""A comparison as files: JSON, Markdown, LaTeX, a CSV row for each game, and plots."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from salvo_gym.arena.statistics.curves import GAPS, SCORES, Curve, curve_of
from salvo_gym.arena.statistics.results import Comparison
from salvo_gym.arena.tables import check_table_names
from salvo_gym.files import check_outputs, write_csv, write_json, write_text
from salvo_gym.players.registry import AgentSource

_REPORT_TABLES = ("comparison.json", "comparison.md", "comparison.tex", "games.csv")
_REPORT_PLOTS = {SCORES: ("curves.png", "curves.pdf"), GAPS: ("gap.png", "gap.pdf")}


class _Plot(NamedTuple):
    columns: tuple[str, str]  # Of the runs' logs.
    curves: dict[str, list[Curve]]  # By method.
    paths: list[Path]


class ComparisonFiles:
    """The files that `out` and `report` ask for, of methods with these runs."""

    def __init__(
        self,
        runs: Mapping[str, Sequence[AgentSource]],
        out: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        report: str | os.PathLike[str] | None,
    ) -> None:
        self._tables = [Path(out)] if isinstance(out, str | os.PathLike) else list(map(Path, out))
        self._plots: list[_Plot] = []
        if report is None:
            return
        self._tables += [Path(report, name) for name in _REPORT_TABLES]
        for columns, names in _REPORT_PLOTS.items():
            if curves := _logged_curves(runs, columns):
                self._plots.append(_Plot(columns, curves, [Path(report, name) for name in names]))

    def check(
        self, record: str | os.PathLike[str] | None, inputs: Iterable[Path], *, overwrite: bool
    ) -> None:
        """Find out that a file can't be written before the games are played."""
        check_table_names(self._tables)
        pictures = [path for plot in self._plots for path in plot.paths]
        check_outputs(*self._tables, *pictures, record, inputs=inputs, overwrite=overwrite)

    def write(self, comparison: Comparison) -> None:
        for path in self._tables:
            match path.suffix.lower():
                case ".json":
                    write_json(path, comparison.to_json())
                case ".csv":
                    write_csv(path, _game_rows(comparison))
                case ".md":
                    write_text(path, comparison.to_markdown())
                case ".tex":
                    write_text(path, comparison.to_latex())
        for plot in self._plots:
            _draw(plot)


def _logged_curves(
    runs: Mapping[str, Sequence[AgentSource]], columns: tuple[str, str]
) -> dict[str, list[Curve]]:
    """Those of each method that has any."""
    logged = {}
    for name, method in runs.items():
        curves = [curve_of(run, columns) for run in method]
        if any(curves):
            logged[name] = [curve for curve in curves if curve]
    return logged


def _game_rows(comparison: Comparison) -> Iterator[Sequence[object]]:
    yield "method", "run", "agent", "game", "seed", "won", "turns"
    for method, evaluations in comparison.runs.items():
        for run, result in enumerate(evaluations, 1):
            games = zip(result.seeds, result.tally.won, result.tally.turns, strict=True)
            for game, (seed, won, turns) in enumerate(games, 1):
                yield method, run, result.agent, game, seed, won, turns


def _draw(plot: _Plot) -> None:
    from salvo_gym.arena.report import plots  # Importing matplotlib takes half a second.

    draw = plots.plot_gaps if plot.columns == GAPS else plots.plot_scores
    plots.save(draw(plot.curves), *plot.paths)
