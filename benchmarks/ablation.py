"""What each part of the training method is worth, on `SalvoMini-v0` against `hard`.

python -m benchmarks.ablation runs/ablation [WORKERS]
"""

import sys
from pathlib import Path
from statistics import mean, stdev

from salvo_gym.arena import evaluate
from salvo_gym.training.curriculum import run_curricula
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.trainer import RunOptions

SEEDS = (0, 1, 2)
GAMES = 2000
IMITATION, PPO = 18_432, 49_152

FULL = Recipe(rules="mini", opponents={"hard": 1}).changed(
    imitation={"teacher": "patient", "steps": IMITATION},
    ppo={"steps": PPO, "envs": 128},
    reward={"hits": 0.05},
    hiding={"games": 512},
    validation={"games": 2},  # Nothing is selected: the last weights are measured.
)
PPO_ONLY = FULL.changed(imitation={"steps": 0}, ppo={"steps": IMITATION + PPO})
THIRD = FULL.changed(imitation={"steps": 0}, ppo={"steps": PPO // 3})

VARIANTS = {
    "Everything": [FULL],
    "Compact encoding": [FULL.changed(network={"encoding": "compact"})],
    "MLP towers": [FULL.changed(network={"body": "mlp"})],
    "No pre-training": [PPO_ONLY],
    "No belief or hiding loss": [FULL.changed(losses={"belief": 0, "hiding": 0})],
    "Curriculum": [
        THIRD.changed(opponents={"easy": 1}, imitation={"steps": IMITATION}),
        THIRD.changed(opponents={"medium": 1}),
        THIRD,
    ],
}


def main(out: Path, workers: int) -> None:
    print("| Variant | Win rate for each seed | Mean ± s.d. |\n|---|---|--:|")
    for name, stages in VARIANTS.items():
        folder = out / name.lower().replace(" ", "-")
        curricula = [
            [
                (recipe.changed(seed=10 * seed + stage), folder / f"{seed}-{stage}")
                for stage, recipe in enumerate(stages)
            ]
            for seed in SEEDS
        ]
        runs = run_curricula(curricula, RunOptions(resume=True), workers=workers, ray=None)
        weights = [results[-1].checkpoint.with_name("latest") for results in runs]
        rates = [
            100 * evaluate(path, "hard", rules="mini", games=GAMES).win_rate for path in weights
        ]
        each = ", ".join(f"{rate:.1f}%" for rate in rates)
        print(f"| {name} | {each} | {mean(rates):.1f} ± {stdev(rates):.1f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
