"""The subcommands, and what holds for all of them: how options are read, and how they end."""

import io
import pkgutil
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, NoReturn, get_args, get_type_hints

import typer
from typer.core import TyperCommand, TyperOption

from salvo_gym import __version__, startup
from salvo_gym.cli.options import integer
from salvo_gym.text import plain_warning
from salvo_gym.tracebacks import locating_errors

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

_INTEGERS = (int, int | None, list[int] | None)


def _add_command(app: typer.Typer, function: Callable[..., None]) -> None:
    """Add a subcommand whose whole-number options also take `1e6`."""
    for hint in get_type_hints(function, include_extras=True).values():
        match get_args(hint):
            case (kind, typer.models.OptionInfo() as option) if kind in _INTEGERS:
                option.parser = integer
    app.command(cls=_Command)(function)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option, of which Typer would silently keep the last value."""
        _, _, given = self.make_parser(ctx).parse_args(args.copy())
        for option in given:
            if not isinstance(option, TyperOption) or option.multiple or given.count(option) == 1:
                continue
            if option.secondary_opts or not option.is_flag:  # A plain flag means the same twice.
                name = " or ".join([*option.opts, *option.secondary_opts])
                raise ValueError(f"{name} can be given only once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        """A command says how to go on after Ctrl-C by adding a note to the `KeyboardInterrupt`."""
        try:
            startup.finish()
            with locating_errors():
                super().invoke(ctx)
            print(end="", flush=True)  # A result that can't be written is a failure.
        except KeyboardInterrupt as interrupt:
            print(startup.STOPPED, *getattr(interrupt, "__notes__", ()), file=sys.stderr)
            raise typer.Exit(startup.INTERRUPTED) from None


app = typer.Typer(
    help="Battleship with sonar and a reposition: play it, train on it and measure agents.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    _add_command(app, pkgutil.resolve_name(f"salvo_gym.cli.{_name}:{_name}"))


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
        # A note of several lines is a worker's traceback, which the user doesn't need.
        notes = [note for note in getattr(error, "__notes__", ()) if "\n" not in note]
        _fail(" ".join([str(error), *notes]))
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
