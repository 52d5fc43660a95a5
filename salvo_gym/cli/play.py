"""`salvo play`, and the options that `watch` and `replay` share with it."""

import re
import secrets
import shlex
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli.options import AllowPickle, Overwrite, Preset, RuleOptions, chosen_rules
from salvo_gym.files import check_distinct
from salvo_gym.players.registry import AGENT_NAMES, files_of

Size = Annotated[
    str | None,
    typer.Option(metavar="N|RxC", help="The board, such as 12 or 8x14, up to 26x26."),
]
Text = Annotated[
    bool, typer.Option("--text", help="Use the terminal, as happens anyway without a display.")
]
RecordFile = Annotated[
    Path | None, typer.Option("--record", metavar="FILE", help="Keep the game, for salvo replay.")
]


def with_size(rule_options: list[str] | None, size: str | None) -> list[str] | None:
    """`--size`, which is "12" or "8x14", is short for two options."""
    if size is None:
        return rule_options
    found = re.fullmatch(r"([0-9]{1,9})(?:x([0-9]{1,9}))?", size.lower().replace(" ", ""))
    if found is None:
        raise ValueError(f"A size is a number, or rows and columns as in 8x14, not {size!r}.")
    return [*(rule_options or ()), f"rows={int(found[1])}", f"cols={int(found[2] or found[1])}"]


def play(
    opponent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="easy, medium, hard, or any other agent.", show_default="medium"
        ),
    ] = None,
    rules: Preset = None,
    rule_options: RuleOptions = None,
    size: Size = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", help="Fixes the fleets and who starts. The default is random."),
    ] = None,
    hint: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who gives hints. The default is ppo."),
    ] = None,
    text: Text = False,
    record: RecordFile = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Go on with a recorded game, and keep recording it."),
    ] = None,
    overwrite: Overwrite = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Play against an agent, in a window or in the terminal.

    Example: salvo play --opponent hard --record game.jsonl
    """
    from salvo_gym.arena.records import Record
    from salvo_gym.play.launch import play_session
    from salvo_gym.play.match_file import games_to_resume
    from salvo_gym.play.session import Session

    earlier: list[Record] = []
    if resume is None:
        opponent = "medium" if opponent is None else opponent
        chosen = chosen_rules(rules, with_size(rule_options, size), [opponent, hint])
    elif rule_options or any(given is not None for given in (rules, size, seed)):
        raise ValueError("A resumed game has its own rules and seed, so give neither.")
    else:
        earlier, opponent = games_to_resume(resume, opponent)
        chosen = earlier[-1].rules
        if record is None or (record.exists() and record.samefile(resume)):
            record, overwrite = resume, True
    check_distinct(record, inputs=files_of(opponent, hint))
    session = Session(
        opponent,
        chosen,
        secrets.randbits(32) if seed is None else seed,
        hint=hint,
        record=record,
        overwrite=overwrite,
        allow_pickle=allow_pickle,
        earlier=earlier,
    )
    play_session(session, text=text)
    if record is not None and session.game.player is not None:
        command = ["salvo", "play", "--resume", str(record)]
        command += [] if opponent.lower() in AGENT_NAMES else ["--opponent", opponent]
        command += ["--allow-pickle"] if allow_pickle else []
        print(f"To go on with this game: {shlex.join(command)}")
