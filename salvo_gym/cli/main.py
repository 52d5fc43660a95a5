"""Gathers the subcommands, and turns refusals into one line and an exit status."""

import io
import pkgutil
import sys
import warnings
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from salvo_gym import __version__
from salvo_gym.cli.conventions import add_command
from salvo_gym.text import plain_warning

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
    add_command(app, pkgutil.resolve_name(f"salvo_gym.cli.{_name}:{_name}"))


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a letter of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = plain_warning
    try:
        app(prog_name="salvo")
    except (ValueError, OSError) as error:
        notes = getattr(error, "__notes__", ())  # One of several lines is a worker's traceback.
        _fail(" ".join([str(error), *(note for note in notes if "\n" not in note)]))
    except MemoryError:
        _fail("There is not enough memory for this.")


def _fail(reason: str) -> NoReturn:
    try:
        print(end="", flush=True)
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try to write it again as it exits, and complain.
    print(f"Error: {reason}", file=sys.stderr)
    sys.exit(2)
