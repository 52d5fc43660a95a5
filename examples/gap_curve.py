"""Your own self-play loop on hide-and-seek, with its exact gap in a log.

One small network takes both seats and learns by REINFORCE. To draw its curve afterwards:
salvo compare runs/gap-curve --curves gap.png
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from salvo_gym import Games, View, Views
from salvo_gym.training import exploit_solo

UPDATES = 1000
ENTROPY_BONUS = torch.tensor([0.15, 1.0])  # The seeker's and the hider's, in turns.

torch.manual_seed(0)
games = Games("3x4", count=256, seed=0, hide_and_seek=True)
inputs, actions = games.observations[0].size, games.rules.action_count
network = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, actions))
optimizer = torch.optim.Adam(network.parameters(), lr=0.005)


def policy(observations, masks):
    logits = network(torch.from_numpy(observations).float())
    masked = logits.masked_fill(~torch.from_numpy(masks), -1e9)
    return torch.distributions.Categorical(logits=masked)


class Mine:
    """Its chances go by the observation alone, so its gap is exact."""

    @torch.no_grad()
    def action_probabilities(self, views: Views) -> np.ndarray:
        return policy(views.observations, views.action_masks).probs.numpy()

    def act(self, view: View) -> int:
        chances = self.action_probabilities(view.as_batch())[0]
        return int(np.random.default_rng(view.seed).choice(actions, p=chances))


log = Path("runs/gap-curve/progress.csv")
log.parent.mkdir(parents=True)
lines = ["games,gap"]
for update in range(1, UPDATES + 1):
    moves, returns = [], np.zeros((len(games), 2), np.float32)
    while (games.players >= 0).any():
        choices = policy(games.observations, games.action_masks)
        chosen = choices.sample()
        moves.append((games.players, choices.log_prob(chosen), choices.entropy()))
        returns += games.step(chosen.numpy())  # A finished game ignores its action.

    advantages, rows = torch.from_numpy(returns - returns.mean(axis=0)), np.arange(len(games))
    gain = sum(
        advantages[rows, seats.tolist()] * log_probs + ENTROPY_BONUS[seats.tolist()] * entropy
        for seats, log_probs, entropy in moves
    )
    optimizer.zero_grad()
    (-gain.mean()).backward()
    optimizer.step()
    games.reset()

    if update % 100 == 0:
        found = exploit_solo(Mine(), rules=games.rules)
        lines.append(f"{update * len(games)},{found.gap}")
        log.write_text("\n".join(lines) + "\n")
        print(f"{update * len(games):>7,} games: gap {found.gap:.4f}")
