"""What each part of the training method is worth, on `SalvoMini-v0` against `hard`.

python -m benchmarks.ablation runs/ablation [WORKERS]
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from sb3_contrib import MaskablePPO

from salvo_gym.agents.sb3_model import SB3Agent
from salvo_gym.arena import evaluate
from salvo_gym.training import SalvoVecEnv
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.running.plan import Run
from salvo_gym.training.running.run import run
from salvo_gym.training.running.trainer import RunOptions

SEEDS = (0, 1, 2)
GAMES = 1000
STEPS = 49_152

FULL = Recipe(rules="mini", opponents={"hard": 1}).changed(
    ppo={"steps": STEPS, "envs": 256, "batch_size": 128},
    hiding={"games": 64, "updates": 2},
    validation={"games": 2},  # Nothing is selected: the last weights are measured.
)
ONE_REWARD = FULL.changed(reward={"game": 1, "hits": 0.05})
TOWERS = {"body": "convolutional", "width": 16, "depth": 2, "hideout_depth": 2}

VARIANTS = {
    "Everything": FULL,
    "One reward for both races": ONE_REWARD,
    "No belief loss": FULL.changed(losses={"belief": 0}),
    "No hiding loss": FULL.changed(losses={"hiding": 0}),
    "Convolutional towers, one reward": Recipe.model_validate(
        ONE_REWARD.changed(ppo={"learning_rate": 5e-3}).model_dump() | {"network": TOWERS}
    ),
}


def stock_mlp(seed: int) -> SB3Agent:
    env = SalvoVecEnv("SalvoMini-v0", 256, opponent="hard")
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=128, n_epochs=1, seed=seed)
    return SB3Agent(model.learn(STEPS))


def print_row(name: str, agents: Iterable[Path | SB3Agent]) -> None:
    rates = []
    turns = []
    for agent in agents:
        duels = evaluate(agent, "hard", rules="mini", games=GAMES)
        solo = evaluate(agent, solo=True, rules="mini", games=GAMES)
        rates.append(f"{duels.win_rate:.1%}")
        turns.append(f"{solo.mean_turns:.1f}")
    print(f"| {name} | {', '.join(rates)} | {', '.join(turns)} |", flush=True)


def main(out: Path, workers: int) -> None:
    print("| Variant | Wins against `hard`, by seed | Solo turns, by seed |\n|---|---|---|")
    for number, (name, recipe) in enumerate(VARIANTS.items()):
        curricula = [[Run(recipe.changed(seed=seed), out / f"{number}-{seed}")] for seed in SEEDS]
        runs = run(curricula, RunOptions(resume=True, workers=workers))
        print_row(name, (trained.checkpoint.with_name("latest") for trained in runs))
    print_row("Stock `MlpPolicy`", map(stock_mlp, SEEDS))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1)
