"""Curves of `gap` for the recipe `self-play`, which is measured more often here than it asks for.

    python -m benchmarks.self_play_curves OUT --rules 3x4 --minutes 2 --seed 0 1 2

Each run is in OUT/seed-S. Measuring changes neither what it learns nor the time that it has.
"""

import argparse
from pathlib import Path

from salvo_gym.training import train
from salvo_gym.training.recipe import load_recipe

STEPS_BETWEEN_GAPS = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rules", default="3x4", help="a preset")
    parser.add_argument("--minutes", type=float, default=2, help="CPU minutes to train each run")
    parser.add_argument("--seed", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    recipe = load_recipe("self-play").changed(validation={"every": STEPS_BETWEEN_GAPS})
    for seed in options.seed:
        out = options.out / f"seed-{seed}"
        print(
            train(recipe.model_dump(), out, seed=seed, rules=options.rules, minutes=options.minutes)
        )


if __name__ == "__main__":
    main()
