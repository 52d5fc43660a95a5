"""What each part of the `ppo-league` recipe is worth in a short run, as Markdown.

python -m benchmarks.self_play_ablation runs/self-play-ablation [VARIANT ...]

The table chooses among recipes, so its games are on validation seeds.
"""

import sys
from pathlib import Path

from salvo_gym.arena import evaluate
from salvo_gym.training import exploit_solo
from salvo_gym.training.recipe import Recipe, load_recipe
from salvo_gym.training.running.plan import Run
from salvo_gym.training.running.run import run
from salvo_gym.training.running.trainer import RunOptions

TRAINING_STEPS = 1_500_000
SEARCH_STEPS = 800_000
GAMES = 4000

# Nothing is selected, so validation is kept to a minimum: the last weights are measured.
FULL = load_recipe("ppo-league").changed(ppo={"steps": TRAINING_STEPS}, validation={"games": 2})
VARIANTS = {
    "everything": FULL,
    "no-cover": FULL.changed(network={"cover_rounds": 0}),
    "no-hunter": FULL.changed(self_play={"hunts": 0}),
    "no-haste": FULL.changed(self_play={"haste": 0}),
    "no-archive": FULL.changed(self_play={"hard_share": 0}),
    "units-96": FULL.changed(network={"placement_units": 96}),
    # Wider layers can't take the weights of `ppo-hard`.
    "width-32-from-scratch": FULL.changed(start=None, network={"width": 32}),
}


def print_row(name: str, recipe: Recipe, folder: Path) -> None:
    run([[Run(recipe, folder)]], RunOptions(resume=True))
    agent = folder / "latest"
    bounds = exploit_solo(agent, steps=SEARCH_STEPS, games=GAMES, among="validation")
    cells = [name, f"{bounds.worst:.2f}", f"{bounds.floor:.2f}"]
    for opponent in ("hard", "ppo-league"):
        duels = evaluate(agent, opponent, rules="salvo", games=GAMES, among="validation")
        cells.append(f"{duels.win_rate:.1%}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main(out: Path, names: list[str]) -> None:
    print("| variant | `worst` | `floor` | beats `hard` | beats `ppo-league` |")
    print("|---|--:|--:|--:|--:|")
    for name in names or VARIANTS:
        print_row(name, VARIANTS[name], out / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
