"""`salvo tournament`."""

import json
import os
import sys
from contextlib import redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.arena.entrants.submissions import other_agents, with_submissions
from salvo_gym.arena.tables import print_tables
from salvo_gym.arena.tournament.folder import PAGE
from salvo_gym.arena.tournament.schedule import TIMEOUT, default_cpu_limit, run_tournament
from salvo_gym.cli import options
from salvo_gym.text import printable


def tournament(
    agents: Annotated[list[str], typer.Argument(help="Agents, and folders with a file for each.")],
    names: options.Names = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the results and the page. Matches that are there are kept.",
            show_default="a new one in runs/",
        ),
    ] = None,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    games: Annotated[int, typer.Option(metavar="N", help="Games in each match.")] = 101,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", help="Fixes every game.", show_default="secret until the end"),
    ] = None,
    cpu_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Each player's CPU time for a game; 0 for no limit.",
            show_default="1 under competition, otherwise 0",
        ),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="How long a submission may take to load, or to move."),
    ] = TIMEOUT,
    as_json: options.Json = False,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Rank agents by a round robin, and then by double elimination.

    Example: salvo tournament submissions/ hard --rules classic --out runs/class
    """
    if cpu_limit is None and rules is not None:
        cpu_limit = default_cpu_limit(rules)  # The preset's, whatever `--option` changes in it.
    folder = out or Path("runs", f"tournament-{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}")
    labelled = options.labelled(agents, names)
    others = other_agents(with_submissions(labelled))
    try:
        with redirect_stdout(sys.stderr):
            result = run_tournament(
                labelled,
                folder,
                rules=options.chosen_rules(rules, rule_options, others),
                games=games,
                seed=seed,
                cpu_limit=cpu_limit,
                timeout=timeout,
                workers=workers,
                ray=ray,
                progress=True,
                allow_pickle=allow_pickle,
            )
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Finished matches are kept. Run it again with --out {folder}")
        raise
    if as_json:
        print(json.dumps(result.to_json()))
        return
    print_tables(result.tables())
    print(f"Champion: {printable(result.champion)}")
    print(f"Seed: {result.settings.seed}")
    print(f"Results and game records: {folder}")
    print(f"Page: {folder / PAGE}")
