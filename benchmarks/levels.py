"""SalvoAI's strength, as the tables of docs/agents.md: `python -m benchmarks.levels`."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from salvo_gym import SalvoAI, Views
from salvo_gym.arena import Evaluation, evaluate

GAMES = 10_000
LEVELS = ("easy", "medium", "hard")


class HarmlessDodger(SalvoAI):
    """Repositions as its level does but wastes every shot, so that the attacker always finishes."""

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions = super().act_batch(views)
        first_reposition = views.rules.actions.attacks
        off_the_grid = views.rules.action_count - 1
        return np.where(actions >= first_reposition, actions, off_the_grid)


def turns(result: Evaluation) -> str:
    return f"{result.mean_turns:.2f} ± {result.mean_turns_se:.2f}"


def wins(result: Evaluation) -> str:
    low, high = result.win_rate_ci95
    return f"{result.win_rate:.1%} ({low:.1%} to {high:.1%})"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    presets = ["salvo", "classic", "competition"]
    columns = [f"`{preset}`" for preset in presets]
    solo = []
    for name in ("random", "hunt-target", *LEVELS):
        results = [evaluate(name, solo=True, rules=preset, games=GAMES) for preset in presets]
        solo.append([f"`{name}`", *map(turns, results)])
    print_table(["turns to sink a fleet", *columns], solo)

    duels = []
    for lower, higher in pairwise(LEVELS):
        results = [evaluate(higher, lower, rules=preset, games=GAMES) for preset in presets]
        duels.append([f"`{higher}` over `{lower}`", *map(wins, results)])
    print_table(["wins", *columns], duels)

    dodges = [
        [f"`{level}`", turns(evaluate("hard", HarmlessDodger(level), games=GAMES))]
        for level in LEVELS
    ]
    print_table(["defender", "turns that `hard` needs"], dodges)


if __name__ == "__main__":
    main()
