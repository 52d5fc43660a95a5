"""`salvo evaluate`."""

import json
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from salvo_gym import arena
from salvo_gym.cli import options


def evaluate(
    agent: Annotated[
        str, typer.Argument(help="A name, a checkpoint, module:attribute or 'cmd:PROGRAM ARGS'.")
    ],
    opponent: options.Opponent = None,
    solo: options.Solo = False,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    games: options.Games = 1000,
    seed: options.Seed = 0,
    fleets: options.Fleets = None,
    record: options.RecordFile = None,
    overwrite: options.Overwrite = False,
    cpu_limit: options.CpuLimit = None,
    as_json: options.Json = False,
    workers: options.Workers = 1,
    ray: options.Ray = None,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Measure an agent's win rate, or its turns in solo play.

    Example: salvo evaluate ppo-hard --opponent hard --games 2000
    """
    with redirect_stdout(sys.stderr):  # What an agent prints is no part of the result.
        evaluation = arena.evaluate(
            agent,
            opponent,
            solo=solo,
            rules=options.chosen_rules(rules, rule_options, [agent, opponent], solo=solo),
            games=games,
            seed=seed,
            fleets=fleets,
            record=record,
            overwrite=overwrite,
            cpu_limit=cpu_limit,
            workers=workers,
            ray=ray,
            progress=True,
            allow_pickle=allow_pickle,
        )
    print(json.dumps(evaluation.to_json()) if as_json else evaluation)
