"""A plain torch loop on the vector environment: a policy gradient on whether each shot hits.

In under half a CPU minute it should sink a fleet in under 52 turns, where random shots take 95.
"""

import gymnasium as gym
import torch
from torch import nn

from salvo_gym.envs import hit_margin

UPDATES = 1000

torch.manual_seed(0)
envs = gym.make_vec("salvo_gym:SalvoSolo-v0", num_envs=128)
names = envs.channel_names
envs = gym.wrappers.vector.RecordEpisodeStatistics(envs, buffer_length=500)
network = nn.Sequential(
    nn.Conv2d(len(names), 16, kernel_size=5, padding=2),
    nn.ReLU(),
    nn.Conv2d(16, 1, kernel_size=3, padding=1),
    nn.Flatten(),  # Actions are numbered in row-major order.
)
optimizer = torch.optim.Adam(network.parameters(), lr=0.003)

planes, info = envs.reset(seed=0)
is_playing = torch.ones(envs.num_envs, dtype=torch.bool)
for update in range(1, UPDATES + 1):
    illegal = torch.from_numpy(info["action_mask"] == 0)
    logits = network(torch.from_numpy(planes).float()).masked_fill(illegal, -1e9)
    choices = torch.distributions.Categorical(logits=logits)
    actions = choices.sample()
    hits_before = hit_margin(planes, names)
    planes, _, terminated, truncated, info = envs.step(actions.numpy())

    # The step after a game's end only starts the next game, so it teaches nothing.
    hits = torch.from_numpy(hit_margin(planes, names) - hits_before)[is_playing]
    log_probs = choices.log_prob(actions)[is_playing]
    advantages = hits - hits.mean()
    loss = -(advantages * log_probs).mean()
    is_playing = torch.from_numpy(~(terminated | truncated))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

    if update % 100 == 0 and envs.length_queue:
        turns = sum(envs.length_queue) / len(envs.length_queue)
        print(f"Update {update}: {turns:.1f} turns in the last {len(envs.length_queue)} games.")
