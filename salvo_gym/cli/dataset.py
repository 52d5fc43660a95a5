"""`salvo dataset`."""

from typing import Annotated

import typer

from salvo_gym.arena.dataset import write_dataset
from salvo_gym.cli import options


def dataset(
    agent: Annotated[str, typer.Argument(help="Any agent.")],
    dataset_id: Annotated[
        str, typer.Argument(metavar="ID", help="Its name in Minari, such as salvo/hard-v0.")
    ],
    opponent: options.Opponent = None,
    solo: options.Solo = False,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    games: options.Games = 1000,
    seed: options.Seed = 0,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Write an agent's games as a Minari dataset, with masks.

    Example: salvo dataset hard salvo/hard-solo-v0 --solo --games 10000
    """
    folder = write_dataset(
        dataset_id,
        agent,
        opponent,
        solo=solo,
        rules=options.chosen_rules(rules, rule_options, [agent, opponent], solo=solo),
        games=games,
        seed=seed,
        progress=True,
        allow_pickle=allow_pickle,
    )
    print(f"Wrote {folder}. Open it with minari.load_dataset({dataset_id!r}).")
