"""Options that several commands share. Each command gives the default."""

from collections.abc import Iterable
from typing import Annotated

import typer

from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.files import parse_json
from salvo_gym.players.registry import AgentSource, default_rules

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


def _value(word: str) -> object:
    """A number or a switch, or else the word itself."""
    try:
        return parse_json(word)
    except ValueError:
        return word
