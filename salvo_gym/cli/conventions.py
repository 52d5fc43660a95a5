"""What holds for every command: how its options are read, and how it ends."""

import sys
from collections.abc import Callable
from typing import Any, get_args, get_type_hints

import typer
from typer.core import TyperCommand, TyperOption

from salvo_gym import startup
from salvo_gym.cli.options import integer
from salvo_gym.tracebacks import locating_errors

_INTEGERS = (int, int | None, list[int] | None)


def add_command(app: typer.Typer, function: Callable[..., None]) -> None:
    for hint in get_type_hints(function, include_extras=True).values():
        match get_args(hint):
            case (kind, typer.models.OptionInfo() as option) if kind in _INTEGERS:
                option.parser = integer
    app.command(cls=_Command)(function)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would keep only the last value of a repeated option."""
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
