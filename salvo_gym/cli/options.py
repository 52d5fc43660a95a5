"""Options that several commands share. Each command gives the default."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.files import parse_json
from salvo_gym.players.registry import AgentSource, default_rules
from salvo_gym.schema import as_whole

Preset = Annotated[
    str | None,
    typer.Option(
        "--rules",
        metavar="PRESET",
        help=f"A preset: {', '.join(PRESETS)}.",
        show_default="a checkpoint's own; else salvo, or classic if solo",
    ),
]
RuleOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        metavar="KEY=VALUE",
        help="Change a rule, as in rows=8, fleet=4,3,2 or sonar=false. Repeat it for several.",
    ),
]
Opponent = Annotated[
    str | None, typer.Option("--opponent", metavar="NAME", help="Any agent.", show_default="hard")
]
Solo = Annotated[
    bool, typer.Option("--solo", help="Count the turns to sink a fleet that doesn't fire back.")
]
Games = Annotated[int, typer.Option("--games", metavar="N", help="How many games to play.")]
Fleets = Annotated[
    Path | None,
    typer.Option("--fleets", metavar="FILE", help="With --solo, a JSON list of enemy fleets."),
]
RecordFile = Annotated[
    Path | None,
    typer.Option("--record", metavar="FILE", help="Write every game here, as JSON Lines."),
]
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
CpuLimit = Annotated[
    float | None,
    typer.Option(
        "--cpu-limit", metavar="SECONDS", help="Each player's CPU time for a game; 0 for no limit."
    ),
]
Names = Annotated[
    list[str] | None,
    typer.Option("--name", metavar="NAME", help="What to call them. Repeat it, in their order."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output that exists.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")]


def chosen_rules(
    preset: str | None,
    options: Iterable[str] | None,
    agents: Iterable[AgentSource | None] = (),
    *,
    solo: bool = False,
) -> Rules:
    """The rules that `--rules` and `--option` ask for, in a game between `agents`."""
    base = default_rules(agents, solo=solo) if preset is None else preset
    return Rules.of(base, **parse_options(options))


def labelled(agents: list[str], names: list[str] | None) -> list[str] | dict[str, str]:
    """The agents by `--name`, if it is given."""
    if names and not len(set(names)) == len(names) == len(agents):
        raise ValueError(f"Give each of the {len(agents)} agents a --name of its own, or none.")
    return dict(zip(names, agents, strict=True)) if names else agents


def parse_options(options: Iterable[str] | None) -> dict[str, object]:
    """The values of `--option`, as keywords for `Rules.of`, which checks them."""
    parsed: dict[str, object] = {}
    for option in options or ():
        key, _, text = (part.strip() for part in option.lower().partition("="))
        key = key.replace("-", "_")
        if not key or not text:
            raise ValueError(f"An option is KEY=VALUE, as in rows=8, not {option!r:.80}.")
        if key in parsed:
            raise ValueError(f"The option {key!r:.80} is given twice.")
        if key == "fleet":
            parsed[key] = [_value(word) for word in text.strip("[]()").replace(",", " ").split()]
        else:
            parsed[key] = _value(text)
    return parsed


def integer(word: str | int) -> int:
    """As in files, `1e6` and `3.0` count as whole numbers."""
    with suppress(ValueError):
        return int(word)
    with suppress(ValueError):
        if isinstance(number := as_whole(float(word)), int):
            return number
    raise typer.BadParameter(f"Expected a whole number, such as 100 or 1e2, not {word!r:.80}.")


def _value(word: str) -> object:
    """A number or a switch, or else the word itself."""
    for read in (integer, parse_json):
        with suppress(ValueError, typer.BadParameter):
            return read(word)
    return word
