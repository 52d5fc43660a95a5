"""`salvo watch`."""

from typing import Annotated

import typer

from salvo_gym.cli.options import AllowPickle, Overwrite, Preset, RuleOptions, Seed, chosen_rules
from salvo_gym.cli.play import RecordFile, Size, Text, with_size
from salvo_gym.cli.replay import Gif
from salvo_gym.files import check_outputs
from salvo_gym.players.registry import files_of


def watch(
    first: Annotated[str, typer.Argument(metavar="A", help="The agent that starts.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Its opponent.")],
    rules: Preset = None,
    rule_options: RuleOptions = None,
    size: Size = None,
    seed: Seed = 0,
    text: Text = False,
    gif: Gif = None,
    record: RecordFile = None,
    overwrite: Overwrite = False,
    allow_pickle: AllowPickle = False,
) -> None:
    """Watch two agents play a game, with their heat maps.

    Example: salvo watch ppo-hard hard --seed 3 --gif duel.gif
    """
    from salvo_gym.arena.records import write_records
    from salvo_gym.play.launch import show_replay, stage_duel

    check_outputs(gif, record, inputs=files_of(first, second), overwrite=overwrite)
    chosen = chosen_rules(rules, with_size(rule_options, size), [first, second])
    duel = stage_duel((first, second), chosen, seed, allow_pickle)
    if record is not None:
        write_records(record, [duel.record], overwrite=overwrite)
    show_replay(duel, text=text, gif=gif)
