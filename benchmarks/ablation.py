"""What each part of the training method is worth, on `SalvoMini-v0` against `hard`.

python -m benchmarks.ablation runs/ablation [WORKERS]
"""

import sys
from pathlib import Path

from salvo_gym.arena import evaluate
from salvo_gym.training.runs.curriculum import run_curricula
from salvo_gym.training.runs.recipe import Recipe
from salvo_gym.training.runs.trainer import RunOptions

SEEDS = (0, 1, 2)
GAMES = 1000
IMITATION, PPO = 18_432, 18_432

FULL = Recipe(rules="mini", opponents={"hard": 1}).changed(
    network={"width": 16, "depth": 2, "hideout_depth": 2},
    imitation={"teacher": "patient", "steps": IMITATION, "learning_rate": 1e-2},
    ppo={"steps": PPO, "envs": 128, "rollout_steps": 8, "batch_size": 64, "learning_rate": 2e-3},
    reward={"hits": 0.05},
    hiding={"games": 64, "batch_size": 8},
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
    print("| Variant | Wins against `hard`, by seed | Solo turns, by seed |\n|---|---|---|")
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
        duels = (evaluate(path, "hard", rules="mini", games=GAMES) for path in weights)
        solos = (evaluate(path, solo=True, rules="mini", games=GAMES) for path in weights)
        rates = ", ".join(f"{result.win_rate:.1%}" for result in duels)
        turns = ", ".join(f"{result.mean_turns:.1f}" for result in solos)
        print(f"| {name} | {rates} | {turns} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
