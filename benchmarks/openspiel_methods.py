"""Curves of `gap` for two of OpenSpiel's own methods, in self-play at hide-and-seek.

    python -m benchmarks.openspiel_methods OUT --rules 3x4 --minutes 2 --seed 0 1 2

Each run writes OUT/METHOD/seed-S/progress.csv. The learners read the observation, not the
information state: the chart is all that matters here, and the measure is then exact.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from open_spiel.python.pytorch.nfsp import NFSP
from open_spiel.python.pytorch.policy_gradient import PolicyGradient
from open_spiel.python.rl_environment import Environment, ObservationType

from salvo_gym import PolicyAgent, Rules, channel_names
from salvo_gym.engine.games import HIDER
from salvo_gym.envs.openspiel import load_game
from salvo_gym.training import exploit_solo

POINTS = 10
COLUMNS = ("games", "cpu_seconds", "gap", "worst", "floor")

# A learner for one seat, and the network that has its policy's logits.
Seat = tuple[Any, torch.nn.Module]
Method = Callable[[int, int, int], Seat]

# Tuned lightly, on 3x4 and on another seed.
NFSP_SETTINGS = {
    "hidden_layers_sizes": [128],
    "optimizer_str": "adam",
    "rl_learning_rate": 0.003,
    "sl_learning_rate": 0.001,
    "anticipatory_param": 0.5,
    "learn_every": 32,
    "update_target_network_every": 200,
    "epsilon_start": 0.2,
    "epsilon_end": 0.02,
    "epsilon_decay_duration": 10_000,
    "replay_buffer_capacity": 20_000,
    "reservoir_buffer_capacity": 200_000,
}
POLICY_GRADIENT_SETTINGS = {
    "loss_str": "a2c",
    "hidden_layers_sizes": [128],
    "optimizer_str": "adam",
    "pi_learning_rate": 0.001,
    "critic_learning_rate": 0.001,
    "batch_size": 64,
    "num_critic_before_pi": 1,
    "entropy_cost": -0.5,  # OpenSpiel adds this times the entropy to the loss: a bonus is negative.
}
HIDER_RATE = 0.0003  # A quicker hider soon plays a few fleets only.


def nfsp(player: int, inputs: int, actions: int) -> Seat:
    learner = NFSP(player, inputs, actions, seed=np.random.randint(2**31), **NFSP_SETTINGS)
    return learner, learner._avg_network  # noqa: SLF001  # It offers no batched way to this.


def policy_gradient(player: int, inputs: int, actions: int) -> Seat:
    settings = POLICY_GRADIENT_SETTINGS | (
        {"pi_learning_rate": HIDER_RATE} if player == HIDER else {}
    )
    learner = PolicyGradient(player, inputs, actions, **settings)
    return learner, learner.policy_logits_network


METHODS: dict[str, Method] = {"nfsp": nfsp, "policy-gradient": policy_gradient}


def both_seats(seeker: torch.nn.Module, hider: torch.nn.Module, rules: Rules) -> PolicyAgent:
    """The seeker's and the hider's networks as one Salvo agent."""
    placing_channel = channel_names(rules).index("placing")

    @torch.no_grad()
    def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        inputs = torch.from_numpy(observations).flatten(1).float()
        placing = torch.from_numpy(observations[:, placing_channel, 0, 0] == 1)
        logits = torch.empty(masks.shape)
        logits[~placing] = seeker(inputs[~placing])
        logits[placing] = hider(inputs[placing])
        legal_logits = logits.double().masked_fill(~torch.from_numpy(masks), -torch.inf)
        return legal_logits.softmax(dim=1).numpy()

    return PolicyAgent(policy)


def play(env: Environment, learners: tuple[Any, ...]) -> None:
    step = env.reset()
    while not step.last():
        step = env.step([learners[step.current_player()].step(step).action])
    # Their estimates start at 0, so they are told the payoff beyond that of shots at random.
    rules = env.game.rules
    usual = (rules.cells + 1) * sum(rules.fleet) / (sum(rules.fleet) + 1)
    gain = step.rewards[HIDER] - usual
    for learner in learners:
        learner.step(step._replace(rewards=[-gain, gain]))


def curve(method: Method, rules: Rules, minutes: float, seed: int) -> Iterator[tuple[float, ...]]:
    """A row before training, and one after each equal part of the time."""
    np.random.seed(seed)
    torch.manual_seed(seed)
    game = load_game(rules, hide_and_seek=True)
    env = Environment(game, observation_type=ObservationType.OBSERVATION)
    sizes = game.observation_tensor_size(), game.num_distinct_actions()
    learners, networks = zip(*(method(player, *sizes) for player in (0, 1)), strict=True)
    games = 0
    seconds = 0.0
    for point in range(POINTS + 1):
        while seconds < 60 * minutes * point / POINTS:
            start = time.process_time()
            play(env, learners)
            games += 1
            seconds += time.process_time() - start
        found = exploit_solo(both_seats(*networks, game.rules), rules=game.rules)
        if not found.exact:
            raise SystemExit("These rules are too large for an exact gap. Try --rules 3x4.")
        figures = (round(float(x), 4) for x in (found.gap, found.worst, found.floor))
        yield games, round(seconds, 1), *figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rules", type=Rules.of, default="3x4", help="a preset")
    parser.add_argument("--minutes", type=float, default=2, help="CPU minutes to train each run")
    parser.add_argument("--seed", type=int, nargs="+", default=[0])
    options = parser.parse_args()
    runs = {
        options.out / name / f"seed-{seed}" / "progress.csv": (METHODS[name], seed)
        for seed, name in product(options.seed, METHODS)
    }
    for path in filter(Path.exists, runs):
        parser.error(f"{path} exists already.")

    torch.set_num_threads(1)
    for path, (method, seed) in runs.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", buffering=1, newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(COLUMNS)
            for row in curve(method, options.rules, options.minutes, seed):
                writer.writerow(row)
                print(path.parent, dict(zip(COLUMNS, row, strict=True)), flush=True)


if __name__ == "__main__":
    main()
