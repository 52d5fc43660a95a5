"""`salvo benchmark`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.arena.benchmark import run_benchmark
from salvo_gym.arena.report.benchmark import check_report_folder, summary_table, write_report
from salvo_gym.arena.tables import print_tables
from salvo_gym.cli import options
from salvo_gym.players.registry import files_of


def benchmark(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help="Any agents.", show_default="the PPO agents and the compiled players"),
    ] = None,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games for each figure.")] = 500,
    seed: options.Seed = 0,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Play much more, and write JSON, Markdown and plots."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Tabulate agents against SalvoAI at each level.

    Example: salvo benchmark ppo-hard hard --report report
    """
    if report:
        check_report_folder(report, files_of(*agents or ()), overwrite=overwrite)
    with redirect_stdout(sys.stderr):
        results = run_benchmark(
            agents or None,
            rules=options.chosen_rules(rules, rule_options, agents or ()),
            games=games,
            seed=seed,
            full=report is not None,
            workers=workers,
            ray=ray,
            progress=True,
            allow_pickle=allow_pickle,
        )
    if report:
        print(f"Wrote {write_report(report, results)}", file=sys.stderr)
    if as_json:
        print(json.dumps(results.to_json()))
    else:
        print_tables([summary_table(results)])
