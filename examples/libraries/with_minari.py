"""Clone the attack of `hard` from a Minari dataset. It needs `pip install ".[minari]"`."""

import minari
import torch
from torch import nn

from salvo_gym import channel_names
from salvo_gym.arena import evaluate
from salvo_gym.arena.dataset import write_dataset

DATASET = "salvo/hard-solo-v0"
GAMES = 10_000

if DATASET not in minari.list_local_datasets():
    # As does: salvo dataset hard salvo/hard-solo-v0 --solo --games 10000
    write_dataset(DATASET, "hard", solo=True, games=GAMES, progress=True)
dataset = minari.load_dataset(DATASET)
print(f"{dataset.total_episodes} games, {dataset.total_steps} shots")


class Clone(nn.Module):
    def __init__(self):
        super().__init__()
        names = channel_names("classic")
        self.channels = [index for index, name in enumerate(names) if name.startswith("enemy_")]
        self.layers = nn.Sequential(
            nn.Conv2d(len(self.channels), 16, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(16, 1, 5, padding=2),
            nn.Flatten(),
        )

    def forward(self, observations, masks):
        logits = self.layers(torch.as_tensor(observations[:, self.channels]).float())
        return logits.masked_fill(torch.as_tensor(masks == 0), -torch.inf)

    @torch.no_grad()
    def act_batch(self, views):
        return self(views.observations, views.action_masks).argmax(dim=1).numpy()

    def act(self, view):
        return int(self.act_batch(view.as_batch())[0])


torch.manual_seed(0)
clone = Clone()
optimizer = torch.optim.Adam(clone.parameters(), lr=0.002)
for episode in dataset.iterate_episodes():
    # An episode has one more observation and mask than it has actions: the last.
    logits = clone(episode.observations[:-1], episode.infos["action_mask"][:-1])
    loss = nn.functional.cross_entropy(logits, torch.as_tensor(episode.actions))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

for name, agent in {"clone": clone, "hard": "hard"}.items():
    result = evaluate(agent, solo=True, games=2000)
    print(f"{name}: {result.mean_turns:.2f} ± {result.mean_turns_se:.2f} shots")
