"""`salvo replay`."""

from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli import options
from salvo_gym.files import check_outputs, write_text


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Written by --record.")],
    game: Annotated[int, typer.Option(metavar="N", help="Which of its games, from 1.")] = 1,
    text: options.Text = False,
    gif: options.Gif = None,
    html: Annotated[
        Path | None, typer.Option("--html", metavar="OUT", help="Write a web page instead.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Step through a recorded game, after checking it against the rules.

    Example: salvo replay games.jsonl --game 3
    """
    from salvo_gym.arena.page import replay_page
    from salvo_gym.arena.records import read_record
    from salvo_gym.play.launch import show_replay
    from salvo_gym.play.replay import Replay, built_in_agents

    check_outputs(gif, html, inputs=[file], overwrite=overwrite)
    record = read_record(file, game)
    if html:
        write_text(html, replay_page(file, game))
        print(f"Wrote {html}")
    if text or gif or not html:
        show_replay(Replay(record, built_in_agents(record)), text=text, gif=gif)
