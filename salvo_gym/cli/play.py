"""`salvo play`."""

import secrets
import shlex
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli import options
from salvo_gym.files import check_distinct
from salvo_gym.players.registry import AGENT_NAMES, files_of


def play(
    opponent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="easy, medium, hard, or any other agent.", show_default="medium"
        ),
    ] = None,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    size: options.Size = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="S", help="Fixes the fleets and who starts. The default is random."),
    ] = None,
    hint: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who gives hints. The default is ppo."),
    ] = None,
    text: options.Text = False,
    record: options.GameRecord = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Go on with a recorded game, and keep recording it."),
    ] = None,
    overwrite: options.Overwrite = False,
    allow_pickle: options.AllowPickle = False,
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
        chosen = options.chosen_rules(
            rules, options.with_size(rule_options, size), [opponent, hint]
        )
    elif rule_options or any(given is not None for given in (rules, size, seed)):
        raise ValueError("A resumed game has its own rules and seed, so give neither.")
    else:
        earlier, opponent = games_to_resume(resume, opponent)
        chosen = earlier[-1].rules
        if record is None or (record.exists() and record.samefile(resume)):
            record = resume
            overwrite = True
    check_distinct(record, inputs=files_of(opponent, hint))
    if seed is None:
        seed = secrets.randbits(32)
    session = Session(
        opponent,
        chosen,
        seed,
        hint=hint,
        record=record,
        overwrite=overwrite,
        allow_pickle=allow_pickle,
        earlier=earlier,
    )
    play_session(session, text=text)
    is_unfinished = session.game.player is not None
    if record is not None and is_unfinished:
        command = ["salvo", "play", "--resume", str(record)]
        if opponent.lower() not in AGENT_NAMES:
            command += ["--opponent", opponent]
        if allow_pickle:
            command.append("--allow-pickle")
        print(f"To go on with this game: {shlex.join(command)}")
