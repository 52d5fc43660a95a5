"""Options that several commands share. Each command gives the default."""

import re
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

# For the commands that show a game.
Size = Annotated[
    str | None,
    typer.Option(metavar="N|RxC", help="The board, such as 12 or 8x14, up to 26x26."),
]
Text = Annotated[
    bool, typer.Option("--text", help="Use the terminal, as happens anyway without a display.")
]
GameRecord = Annotated[
    Path | None, typer.Option("--record", metavar="FILE", help="Keep the game, for salvo replay.")
]
Gif = Annotated[
    Path | None, typer.Option("--gif", metavar="OUT", help="Write an animation instead.")
]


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


def with_size(rule_options: list[str] | None, size: str | None) -> list[str] | None:
    """`--size`, which is "12" or "8x14", is short for two options."""
    if size is None:
        return rule_options
    found = re.fullmatch(r"([0-9]{1,9})(?:x([0-9]{1,9}))?", size.lower().replace(" ", ""))
    if found is None:
        raise ValueError(f"A size is a number, or rows and columns as in 8x14, not {size!r}.")
    rows = int(found[1])
    cols = int(found[2] or rows)
    return [*(rule_options or ()), f"rows={rows}", f"cols={cols}"]


def labelled(agents: list[str], names: list[str] | None) -> list[str] | dict[str, str]:
    """The agents by `--name`, if it is given."""
    if not names:
        return agents
    if len(names) != len(agents) or len(set(names)) != len(names):
        raise ValueError(f"Give each of the {len(agents)} agents a --name of its own, or none.")
    return dict(zip(names, agents, strict=True))


def parse_options(options: Iterable[str] | None) -> dict[str, object]:
    """The values of `--option`, as keywords for `Rules.of`, which checks them."""
    parsed: dict[str, object] = {}
    for option in options or ():
        key, _, text = option.lower().partition("=")
        key = key.strip().replace("-", "_")
        text = text.strip()
        if not key or not text:
            raise ValueError(f"An option is KEY=VALUE, as in rows=8, not {option!r:.80}.")
        if key in parsed:
            raise ValueError(f"The option {key!r:.80} is given twice.")
        if key == "fleet":
            lengths = text.strip("[]()").replace(",", " ").split()
            parsed[key] = [_value(length) for length in lengths]
        else:
            parsed[key] = _value(text)
    return parsed


def integer(word: str | int) -> int:
    """As in files, `1e6` and `3.0` count as whole numbers."""
    with suppress(ValueError):
        return int(word)
    with suppress(ValueError):
        number = as_whole(float(word))
        if isinstance(number, int):
            return number
    raise typer.BadParameter(f"Expected a whole number, such as 100 or 1e2, not {word!r:.80}.")


def _value(word: str) -> object:
    """A number or a switch, or else the word itself."""
    for read in (integer, parse_json):
        with suppress(ValueError, typer.BadParameter):
            return read(word)
    return word
