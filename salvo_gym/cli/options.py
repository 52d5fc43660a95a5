"""Options that several commands share. Each command gives the default."""

from typing import Annotated

import typer

from salvo_gym.engine.rules import PRESETS

RULES_HELP = f"A preset: {', '.join(PRESETS)}."

Preset = Annotated[str, typer.Option("--rules", metavar="PRESET", help=RULES_HELP)]
Seed = Annotated[
    int, typer.Option("--seed", metavar="S", help="The same seed gives the same games.")
]
Workers = Annotated[
    int, typer.Option("--workers", metavar="N", help="Local processes. Results don't depend on it.")
]
Ray = Annotated[
    str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
]
AllowPickle = Annotated[
    bool,
    typer.Option(
        "--allow-pickle", help="Load Stable-Baselines3 .zip files, which can run any code."
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output that exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]
