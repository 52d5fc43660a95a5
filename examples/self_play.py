"""Self-play in PettingZoo: one network takes both seats, and learns by REINFORCE from who won."""

import torch
from torch import nn

from salvo_gym import View
from salvo_gym.arena import evaluate
from salvo_gym.envs import SalvoAECEnv

GAMES = 3000

torch.manual_seed(0)
env = SalvoAECEnv("classic", rows=5, cols=5, fleet=(3, 2))
network = nn.Conv2d(len(env.channel_names), 1, kernel_size=3, padding=1)
optimizer = torch.optim.Adam(network.parameters(), lr=0.01)


def policy(planes, mask):
    logits = network(torch.tensor(planes, dtype=torch.float32)).flatten()
    return torch.distributions.Categorical(logits=logits.masked_fill(torch.tensor(mask == 0), -1e9))


for game in range(GAMES):
    env.reset(seed=game)
    log_chances, loss = dict.fromkeys(env.agents, 0), 0
    for agent in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        if terminated:
            loss = loss - reward * log_chances[agent]
            env.step(None)
        else:
            choices = policy(seen["observation"], seen["action_mask"])
            action = choices.sample()
            log_chances[agent] += choices.log_prob(action)
            env.step(action.item())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


class Greedy:
    def act(self, view: View) -> int:
        return policy(view.observation, view.action_mask).mode.item()


result = evaluate(Greedy(), "random", rules=env.rules, games=500)
print(f"Won {result.wins} of {result.games} games against random.")
