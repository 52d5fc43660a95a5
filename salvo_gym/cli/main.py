"""Gathers the subcommands, and turns refusals into one line and an exit status."""

import pkgutil
import sys
from typing import Annotated

import typer

from salvo_gym import __version__

# Each is the function of that name in the module of that name.
COMMANDS = (
    "play",
    "advise",
    "watch",
    "replay",
    "evaluate",
    "compare",
    "benchmark",
    "tournament",
    "train",
    "exploit",
    "evolve",
    "dataset",
)

app = typer.Typer(
    help="Battleship with sonar and a reposition: play it, train on it and measure agents.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    app.command()(pkgutil.resolve_name(f"salvo_gym.cli.{_name}:{_name}"))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"salvo {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="salvo")
    except (ValueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print("Error: There is not enough memory for this.", file=sys.stderr)
        sys.exit(2)
