"""The gaps that self-play runs logged: their curves as a picture, and the final ones as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from salvo_gym import __version__
from salvo_gym.arena.entrants.entrant import named
from salvo_gym.arena.entrants.methods import SIGNS_OF_RUN, MethodSource, pooling_notes, runs_of
from salvo_gym.arena.statistics.curves import GAPS, GAPS_BY_TIME, Curve, curve_of, logs_of
from salvo_gym.arena.tables import TABLE_SUFFIXES, Table, check_table_names
from salvo_gym.engine.rules import Rules
from salvo_gym.files import check_outputs, write_csv, write_json, write_text
from salvo_gym.players.policy import uniform_policy
from salvo_gym.players.registry import AgentSource, parse_agent
from salvo_gym.players.stored import RUN_LOG

FORMAT = 1

_PICTURES = (".png", ".pdf", ".svg")


class LoggedRun(NamedTuple):
    name: str
    by_games: Curve
    by_time: Curve | None  # If its log has the CPU time.


class FinalGap(NamedTuple):
    """The last gaps that a method's runs logged. The last two figures are means over the runs."""

    method: str
    runs: int
    mean: float
    sd: float | None  # The sample's standard deviation, which takes two runs.
    lowest: float
    highest: float
    games: float
    cpu_seconds: float | None


@dataclass(frozen=True)
class Gaps:
    """Each method's runs, and if the rules are known, the gap of uniform play under them."""

    runs: dict[str, list[LoggedRun]]
    notes: tuple[str, ...]
    rules: Rules | None
    uniform_gap: float | None

    @property
    def finals(self) -> list[FinalGap]:
        return [_final_gap(method, runs) for method, runs in self.runs.items()]

    def table(self) -> Table:
        rows = [
            [
                final.method,
                str(final.runs),
                f"{final.mean:.3f}",
                "" if final.sd is None else f"{final.sd:.3f}",
                f"{final.lowest:.3f} to {final.highest:.3f}",
                f"{final.games:,.0f}",
                "" if final.cpu_seconds is None else f"{final.cpu_seconds:,.0f}",
            ]
            for final in self.finals
        ]
        notes = ["The gap is in turns. Its mean, standard deviation and range are over the runs."]
        if self.uniform_gap is not None:
            notes.append(f"Uniform play on {self.rules} has a gap of {self.uniform_gap:.3f}.")
        header = ["method", "runs", "gap", "sd", "range", "games", "CPU seconds"]
        return Table("Final gaps", header, rows, " ".join([*notes, *self.notes]))

    def to_json(self) -> dict[str, Any]:
        methods = []
        for final, runs in zip(self.finals, self.runs.values(), strict=True):
            by_run = [{"run": run.name, "gap": run.by_games.values[-1]} for run in runs]
            methods.append(final._asdict() | {"gaps": by_run})
        return {
            "format": FORMAT,
            "version": __version__,
            "rules": None if self.rules is None else self.rules.to_json(),
            "uniform_gap": self.uniform_gap,
            "methods": methods,
            "notes": list(self.notes),
        }


def report_gaps(
    methods: Sequence[AgentSource] | Mapping[str, MethodSource],
    picture: Path,
    *,
    tables: Sequence[Path] = (),
    folder: Path | None = None,
    rules: Rules | None = None,
    overwrite: bool = False,
) -> Gaps:
    """Read the runs' logs, which need no agent, and write the picture and the tables.

    A `folder` gets the table in every format.
    """
    if folder is not None:
        tables = [*tables, *(folder / f"gaps{suffix}" for suffix in TABLE_SUFFIXES)]
    if picture.suffix.lower() not in _PICTURES:
        raise ValueError(f"{picture} must end in .png, .pdf or .svg, to say its format.")
    check_table_names(tables)
    signs = (*SIGNS_OF_RUN, RUN_LOG)
    sources = {name: runs_of(method, signs) for name, method in named(methods, fewest=1).items()}
    logs = [log for runs in sources.values() for run in runs for log in logs_of(run)]
    check_outputs(picture, *tables, inputs=logs, overwrite=overwrite)

    gaps = Gaps(
        runs={name: list(map(_read_run, runs)) for name, runs in sources.items()},
        notes=pooling_notes(sources),
        rules=rules,
        uniform_gap=None if rules is None else _uniform_gap(rules),
    )
    _draw(gaps, picture)
    for path in tables:
        _write_table(gaps, path)
    return gaps


def _write_table(gaps: Gaps, path: Path) -> None:
    match path.suffix.lower():
        case ".json":
            write_json(path, gaps.to_json())
        case ".csv":
            write_csv(path, [FinalGap._fields, *gaps.finals])
        case ".md":
            write_text(path, gaps.table().to_markdown() + "\n")
        case ".tex":
            write_text(path, gaps.table().to_latex() + "\n")


def _read_run(run: AgentSource) -> LoggedRun:
    name = parse_agent(run).name
    if by_games := curve_of(run, GAPS):
        return LoggedRun(name, by_games, curve_of(run, GAPS_BY_TIME))
    raise ValueError(
        f"{name} has no gaps to draw. A run is a folder with a {RUN_LOG}, whose first "
        "line names the columns games and gap, and whose rows have a gap."
    )


def _final_gap(method: str, runs: list[LoggedRun]) -> FinalGap:
    gaps = [run.by_games.values[-1] for run in runs]
    seconds = [run.by_time.times[-1] for run in runs if run.by_time]
    return FinalGap(
        method=method,
        runs=len(runs),
        mean=fmean(gaps),
        sd=stdev(gaps) if len(gaps) > 1 else None,
        lowest=min(gaps),
        highest=max(gaps),
        games=fmean(run.by_games.times[-1] for run in runs),
        cpu_seconds=fmean(seconds) if len(seconds) == len(runs) else None,
    )


def _uniform_gap(rules: Rules) -> float:
    from salvo_gym.solver import Solver  # Importing scipy takes half a second.

    return Solver(rules).gap(uniform_policy)


def _draw(gaps: Gaps, picture: Path) -> None:
    from salvo_gym.arena.report import plots  # So does importing matplotlib.

    by_games = {name: [run.by_games for run in runs] for name, runs in gaps.runs.items()}
    by_time = {
        name: [run.by_time for run in runs if run.by_time] for name, runs in gaps.runs.items()
    }
    plots.save(plots.plot_gaps(by_games, by_time, gaps.uniform_gap), picture)
