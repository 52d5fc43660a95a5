"""`salvo compare`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym import arena
from salvo_gym.arena.entrants.methods import runs_of
from salvo_gym.arena.report.gaps import report_gaps
from salvo_gym.arena.tables import print_tables
from salvo_gym.cli import options

_FOR_CURVES = (
    *("methods", "names", "curves", "rules", "rule_options"),
    *("out", "report", "overwrite", "as_json"),
)


def compare(
    context: typer.Context,
    methods: Annotated[
        list[str],
        typer.Argument(help="Agents. A folder of runs, or a quoted pattern, counts as one method."),
    ],
    names: options.Names = None,
    opponent: options.Opponent = None,
    solo: options.Solo = False,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    games: options.Games = 1000,
    seed: options.Seed = 0,
    fleets: options.Fleets = None,
    record: options.RecordFile = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write .json, .csv, .md or .tex. Repeat it for several."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write all four, and plot the runs' learning curves."),
    ] = None,
    curves: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Play no games: plot the runs' logged gaps, and tabulate the last.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    cpu_limit: options.CpuLimit = None,
    as_json: options.Json = False,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Compare agents on the same boards, with an interval for each difference.

    Example: salvo compare runs/mine ppo-hard --games 4000 --out table.tex
    """
    chosen = options.labelled(methods, names)
    if curves:
        _refuse_options_of_games(context)
        has_rules = rules is not None or rule_options
        gaps = report_gaps(
            chosen,
            curves,
            tables=out or (),
            folder=report,
            rules=options.chosen_rules(rules, rule_options, solo=True) if has_rules else None,
            overwrite=overwrite,
        )
        if as_json:
            print(json.dumps(gaps.to_json()))
        else:
            print_tables([gaps.table()])
            print(f"Wrote {curves}")
        return
    runs = [run for method in methods for run in runs_of(method)]
    with redirect_stdout(sys.stderr):
        comparison = arena.compare(
            chosen,
            opponent,
            solo=solo,
            rules=options.chosen_rules(rules, rule_options, [*runs, opponent], solo=solo),
            games=games,
            seed=seed,
            fleets=fleets,
            record=record,
            out=out or (),
            report=report,
            overwrite=overwrite,
            cpu_limit=cpu_limit,
            workers=workers,
            ray=ray,
            progress=True,
            allow_pickle=allow_pickle,
        )
    if as_json:
        print(json.dumps(comparison.to_json()))
    else:
        print_tables(comparison.tables())


def _refuse_options_of_games(context: typer.Context) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in _FOR_CURVES and source and source.name == "COMMANDLINE":
            raise ValueError(f"--curves plays no games, so it can't take {option.opts[0]}.")
