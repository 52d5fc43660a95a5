"""Self-play on `Games`: one small network takes both seats, and learns by REINFORCE from who won.

In under a minute it wins about 96% against `random`, and 60% against `hunt-target`.
"""

import numpy as np
import torch
from torch import nn

from salvo_gym import Games, Rules, View, Views, channel_names
from salvo_gym.arena import evaluate

UPDATES = 150

torch.manual_seed(0)
rules = Rules.of("classic", rows=5, cols=5, fleet=(3, 2))
network = nn.Sequential(nn.Conv2d(len(channel_names(rules)), 1, 5, padding=2), nn.Flatten())
optimizer = torch.optim.Adam(network.parameters(), lr=0.05)


def policy(observations, masks):
    logits = network(torch.from_numpy(observations).float())  # (games, actions)
    masked = logits.masked_fill(~torch.from_numpy(masks), -1e9)
    return torch.distributions.Categorical(logits=masked)


games = Games(rules, count=256, seed=0)
for _ in range(UPDATES):
    moves = []
    returns = np.zeros((len(games), 2), np.float32)  # A column for each seat.
    while (games.players >= 0).any():
        # Each row is what the player to move sees. A finished game ignores its action.
        choices = policy(games.observations, games.action_masks)
        actions = choices.sample()
        moves.append((games.players, choices.log_prob(actions)))
        returns += games.step(actions.numpy())

    loss = 0
    for seats, log_probs in moves:
        movers_returns = torch.from_numpy(returns[np.arange(len(games)), seats])
        loss -= (movers_returns * log_probs).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    games.reset()


class Greedy:
    def act(self, view: View) -> int:
        return int(self.act_batch(view.as_batch())[0])

    def act_batch(self, views: Views) -> np.ndarray:
        return policy(views.observations, views.action_masks).mode.numpy()


for opponent in ("random", "hunt-target"):
    result = evaluate(Greedy(), opponent, rules=rules, games=2000)
    low, high = result.win_rate_ci95
    print(f"{opponent}: won {result.win_rate:.1%} of {result.games} ({low:.1%} to {high:.1%}).")
