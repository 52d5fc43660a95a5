"""`salvo watch`."""

from typing import Annotated

import typer

from salvo_gym.cli import options
from salvo_gym.files import check_outputs
from salvo_gym.players.registry import files_of


def watch(
    first: Annotated[str, typer.Argument(metavar="A", help="The agent that starts.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Its opponent.")],
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    size: options.Size = None,
    seed: options.Seed = 0,
    text: options.Text = False,
    gif: options.Gif = None,
    record: options.GameRecord = None,
    overwrite: options.Overwrite = False,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Watch two agents play a game, with their heat maps.

    Example: salvo watch ppo-hard hard --seed 3 --gif duel.gif
    """
    from salvo_gym.arena.records import write_records
    from salvo_gym.play.launch import show_replay, stage_duel

    check_outputs(gif, record, inputs=files_of(first, second), overwrite=overwrite)
    chosen = options.chosen_rules(rules, options.with_size(rule_options, size), [first, second])
    duel = stage_duel((first, second), chosen, seed, allow_pickle)
    if record is not None:
        write_records(record, [duel.record], overwrite=overwrite)
    show_replay(duel, text=text, gif=gif)
