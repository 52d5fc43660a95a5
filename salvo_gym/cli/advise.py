"""`salvo advise`."""

import json
import secrets
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from salvo_gym import Ping, Rules, __version__, make_agent
from salvo_gym.cli import options
from salvo_gym.engine.rules import PRESETS
from salvo_gym.files import check_outputs
from salvo_gym.players.registry import files_of
from salvo_gym.players.runner import Runner

if TYPE_CHECKING:
    from salvo_gym.play.advice import Adviser
    from salvo_gym.play.advice_files import AdviceFile


def advise(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Keeps the game, to go on with later.")
    ] = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Who advises.")] = "posterior",
    rules: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET",
            help=f"A preset: {', '.join(PRESETS)}.",
            show_default="the file's or a checkpoint's own; else classic",
        ),
    ] = None,
    rule_options: options.RuleOptions = None,
    size: options.Size = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="S",
            help="Fixes the agent's random choices.",
            show_default="the file's; random for a new game",
        ),
    ] = None,
    as_json: options.Json = False,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Get advice in a game that you play elsewhere, on paper or a phone.

    Example: salvo advise --rules sea-battle game.txt
    """
    from salvo_gym.play.advice import Adviser
    from salvo_gym.play.advice_files import AdviceFile
    from salvo_gym.play.advice_terminal import AdviceTerminal

    if not as_json:
        check_outputs(file, inputs=files_of(agent), overwrite=True)
    stored = AdviceFile(file, exists=as_json or file.exists()) if file else None
    chosen = _rules_of_game(stored, rules, options.with_size(rule_options, size), agent)
    if seed is None:
        seed = _default_seed(stored, is_read_only=as_json)

    output = sys.stdout
    with redirect_stdout(sys.stderr if as_json else output):  # The agent may print.
        player = make_agent(agent, chosen, allow_pickle=allow_pickle)
        with Runner(chosen, (player, None)):
            adviser = Adviser(chosen, player, seed)
            if stored:
                stored.load_into(adviser)
            if as_json:
                advice = {"version": __version__, "agent": agent, **_to_json(adviser)}
                print(json.dumps(advice), file=output)
            else:
                AdviceTerminal(adviser, stored).run()


def _rules_of_game(
    stored: "AdviceFile | None", preset: str | None, rule_options: list[str] | None, agent: str
) -> Rules:
    """The file's rules, with which the command must agree, or else those of the command."""
    if stored is None or stored.rules is None:
        return options.chosen_rules(preset, rule_options, [agent], solo=True)
    asked = Rules.of(preset or stored.rules, **options.parse_options(rule_options))
    if asked != stored.rules:
        raise ValueError(
            f"{stored.path} is a game of {stored.rules}, not of {asked}. Leave the rules out."
        )
    return asked


def _default_seed(stored: "AdviceFile | None", *, is_read_only: bool) -> int:
    """A new game draws one, so that an opponent who has seen a game doesn't know the next."""
    if stored and stored.seed is not None:
        return stored.seed
    # A result without a cell means the advised one, so a file that has no seed must stay with 0.
    if stored and (stored.has_reports or is_read_only):
        return 0
    return secrets.randbits(32)


def _to_json(adviser: "Adviser") -> dict[str, Any]:
    from salvo_gym.play.commands import write_move

    move = adviser.advice()
    chances = adviser.positions[-1].chances
    return {
        "rules": adviser.rules.to_json(),
        "seed": adviser.seed,
        "turns": adviser.view.turns,
        "ships_left": adviser.view.enemy_waters.ships_left,
        "move": move and ("sonar" if isinstance(move, Ping) else "fire"),
        "cell": move and move.cell,
        "command": move and write_move(adviser.rules, move),
        "chances": None if chances is None else chances.round(4).tolist(),
    }
