"""Magnetic mirror descent (MMD) on hide-and-seek: PPO with a pull towards a reference policy.

Each seat has a plain dense network, which learns from its rewards alone. The method is from Sokota
et al., arXiv 2206.05825. Here PPO's clipping keeps each step near the last policy, and the output
is a running average of the weights, since the two seats' latest policies circle round the
equilibrium. The defaults take under two CPU minutes:

    python examples/baselines/mmd.py runs/mmd/seed-0 --seed 0
    salvo compare runs/mmd --curves gap.png --rules 3x4
"""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from salvo_gym import Games
from salvo_gym.solver import Solver

SEEKER = 0
HIDER = 1
ILLEGAL = -1e9  # The logit of an illegal action.


class Network(nn.Module):
    """Any module will do that turns a batch of observations into logits and values."""

    def __init__(self, opening: Tensor, actions: int, width: int):
        super().__init__()
        # Inputs are centred on the seat's first observation, much of which never changes.
        self.register_buffer("opening", opening.float())
        self.body = nn.Sequential(
            nn.Flatten(),
            nn.Linear(opening.numel(), width),
            nn.LayerNorm(width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.LayerNorm(width),
            nn.ReLU(),
        )
        self.actor = nn.Linear(width, actions)
        self.critic = nn.Linear(width, 1)
        nn.init.zeros_(self.actor.weight)  # It starts with uniform play.
        nn.init.zeros_(self.actor.bias)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(observations - self.opening)
        return self.actor(features), self.critic(features)[:, 0]


class Step(NamedTuple):
    """One seat's move in each of several games."""

    games: Tensor  # Their indices.
    observations: Tensor  # Shape (games, channels, rows, cols).
    masks: Tensor  # Shape (games, actions).
    actions: Tensor
    log_probs: Tensor  # Of those actions.
    values: Tensor  # In turns, as the rewards are.
    rewards: Tensor


def evaluate(network: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probability of every action, and the value."""
    logits, values = network(observations.float())
    return logits.masked_fill(~masks, ILLEGAL).log_softmax(dim=1), values


def reference_log_probs(masks: Tensor) -> Tensor:
    """The policy that the pull is towards, which MMD calls the magnet. Here it is uniform."""
    return torch.where(masks, 0.0, ILLEGAL).log_softmax(dim=1)


def sample(log_probs: Tensor) -> Tensor:
    """By the inverse of the cumulative sum, which is ten times as quick as `torch.multinomial`."""
    cumulative = log_probs.softmax(dim=1).cumsum(dim=1)
    targets = (1 - torch.rand(len(cumulative), 1)) * cumulative[:, -1:]
    return (cumulative < targets).sum(dim=1)


@torch.no_grad()
def play(games: Games, seat: int, network: nn.Module) -> list[Step]:
    """Make all of one seat's moves."""
    steps = []
    while len(due := np.flatnonzero(games.players == seat)):
        views = games.views(seat, due)
        observations = torch.from_numpy(views.observations)
        masks = torch.from_numpy(views.action_masks)
        log_probs, values = evaluate(network, observations, masks)
        actions = sample(log_probs)
        rewards = torch.from_numpy(games.step(actions.numpy(), due)[:, seat])
        chosen = log_probs[torch.arange(len(due)), actions]
        steps.append(
            Step(torch.from_numpy(due), observations, masks, actions, chosen, values, rewards)
        )
    return steps


def estimate_advantages(steps: list[Step], later_rewards: Tensor, gae_lambda: float) -> Tensor:
    """By GAE, for all the steps in order. `later_rewards` come after each game's last step."""
    next_values = later_rewards.clone()
    next_advantages = torch.zeros_like(next_values)
    advantages = []
    for step in reversed(steps):
        delta = step.rewards + next_values[step.games] - step.values
        advantages.append(delta + gae_lambda * next_advantages[step.games])
        next_values[step.games] = step.values
        next_advantages[step.games] = advantages[-1]
    return torch.cat(advantages[::-1])


def learn(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    steps: list[Step],
    advantages: Tensor,
    *,
    pull: float,
    epochs: int,
    minibatches: int,
    clip: float,
    value_weight: float,
) -> None:
    batch = Step(*map(torch.cat, zip(*steps, strict=True)))
    returns = advantages + batch.values
    advantages = advantages - advantages.mean()  # They stay in turns, which is the pull's unit.
    for _ in range(epochs):
        for rows in torch.randperm(len(returns)).chunk(minibatches):
            masks = batch.masks[rows]
            log_probs, values = evaluate(network, batch.observations[rows], masks)
            chosen = log_probs.gather(1, batch.actions[rows, None])[:, 0]
            ratio = (chosen - batch.log_probs[rows]).exp()
            clipped_ratio = ratio.clamp(1 - clip, 1 + clip)
            policy_loss = -torch.min(ratio * advantages[rows], clipped_ratio * advantages[rows])
            log_ratios = log_probs - reference_log_probs(masks)
            reference_kl = (log_probs.softmax(dim=1) * log_ratios).sum(dim=1)
            value_loss = (values - returns[rows]) ** 2
            loss = (policy_loss + pull * reference_kl + value_weight * value_loss).mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()


def measure(solver: Solver, networks: dict[int, nn.Module]) -> tuple[float, float]:
    """The exact `worst` of the seeker's policy, and the exact `floor` of the hider's."""

    def policy_of(seat: int):
        @torch.no_grad()
        def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
            inputs = torch.from_numpy(observations), torch.from_numpy(masks)
            log_probs, _ = evaluate(networks[seat], *inputs)
            return log_probs.softmax(dim=1).numpy()

        return policy

    return solver.turns(policy_of(SEEKER)).max(), solver.floor(solver.mix(policy_of(HIDER)))


def main(
    out: Path,
    rules: str = "3x4",
    seed: int = 0,
    updates: int = 640,
    games_per_update: int = 1024,
    width: int = 128,
    seeker_rate: float = 3e-3,
    hider_rate: float = 1.5e-3,
    final_rate_share: float = 0.3,
    seeker_pull: float = 0.15,
    hider_pull: float = 0.6,
    final_pull_share: float = 0.3,
    averaged_share: float = 0.25,
    gae_lambda: float = 0.7,
    epochs: int = 1,
    minibatches: int = 8,
    clip: float = 0.2,
    value_weight: float = 0.1,
    measurements: int = 7,
) -> None:
    """Train both seats, and log their exact gap in OUT/progress.csv.

    The learning rates, and the pulls, which are in turns, decay to a share of their first values.
    The average of the weights spans about the last `averaged_share` of the updates so far.
    """
    if out.exists():
        raise typer.BadParameter("OUT must be a new folder.")
    out.mkdir(parents=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages decay into those, which are slow.
    torch.manual_seed(seed)
    solver = Solver(rules)
    games = Games(rules, games_per_update, seed, hide_and_seek=True)

    def running_average(average: Tensor, latest: Tensor, count: Tensor) -> Tensor:
        return average.lerp(latest, 1 / (1 + averaged_share * count))

    networks = {}
    averages = {}
    optimizers = {}
    for seat in (HIDER, SEEKER):
        opening = torch.from_numpy(games.views(seat).observations[0])
        networks[seat] = Network(opening, games.rules.action_count, width)
        averages[seat] = AveragedModel(networks[seat], avg_fn=running_average)
        optimizers[seat] = torch.optim.Adam(networks[seat].parameters(), fused=True)
    rates = {SEEKER: seeker_rate, HIDER: hider_rate}
    pulls = {SEEKER: seeker_pull, HIDER: hider_pull}

    log = ["games,cpu_seconds,gap,worst,floor"]

    def log_gap(games_played: int, cpu_seconds: float) -> None:
        worst, floor = measure(solver, averages)
        log.append(f"{games_played},{cpu_seconds:.2f},{worst - floor:.4f},{worst:.4f},{floor:.4f}")
        (out / "progress.csv").write_text("\n".join(log) + "\n")
        print(f"{games_played:>9,} games: gap {worst - floor:.4f}", flush=True)

    log_gap(0, 0)
    measured_updates = np.geomspace(updates, min(4, updates), measurements).round()
    cpu_seconds = 0.0
    for update in range(1, updates + 1):
        start = time.process_time()
        share_done = (update - 1) / updates
        games.reset()
        steps = {seat: play(games, seat, networks[seat]) for seat in (HIDER, SEEKER)}
        turns = torch.from_numpy(games.turns[:, SEEKER]).float()
        later_rewards = {HIDER: turns - turns.mean(), SEEKER: torch.zeros_like(turns)}
        for seat, network in networks.items():
            optimizers[seat].param_groups[0]["lr"] = rates[seat] * final_rate_share**share_done
            learn(
                network,
                optimizers[seat],
                steps[seat],
                estimate_advantages(steps[seat], later_rewards[seat], gae_lambda),
                pull=pulls[seat] * final_pull_share**share_done,
                epochs=epochs,
                minibatches=minibatches,
                clip=clip,
                value_weight=value_weight,
            )
            averages[seat].update_parameters(network)
        cpu_seconds += time.process_time() - start
        if update in measured_updates:
            log_gap(update * games_per_update, cpu_seconds)


if __name__ == "__main__":
    typer.run(main)
