"""Tianshou's DQN, which finds the mask under the key "mask". It needs `pip install tianshou`.

It trains for under a minute: enough to show that no move is illegal, but not to play well.
"""

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

from salvo_gym.envs import MaskInObservation, ShapedReward

STEPS = 8000


def make_env(shaping=0.2):
    env = gym.make("salvo_gym:SalvoMini-v0", opponent="random", events=False, on_illegal="raise")
    return MaskInObservation(ShapedReward(env, shaping), observation_key="obs", mask_key="mask")


class QNetwork(nn.Module):
    """Actions are planes of the board, as observations are."""

    def __init__(self, env):
        super().__init__()
        channels, rows, cols = env.observation_space["obs"].shape
        action_planes = env.action_space.n // (rows * cols)
        self.layers = nn.Sequential(
            nn.Conv2d(channels, 32, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, action_planes, 3, padding=1),
            nn.Flatten(),
        )

    def forward(self, observations, state=None, info=None):
        return self.layers(torch.as_tensor(observations).float()), state


np.random.seed(0)
torch.manual_seed(0)
env = make_env()
envs = DummyVectorEnv([make_env] * 8)
envs.seed(0)
policy = DiscreteQLearningPolicy(
    model=QNetwork(env), action_space=env.action_space, eps_training=0.1
)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=0.001), gamma=0.5, target_update_freq=100)
collector = Collector(dqn, envs, VectorReplayBuffer(20_000, len(envs)), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=STEPS,
        collection_step_num_env_steps=80,
        update_step_num_gradient_steps_per_sample=0.1,
        show_progress=False,
    )
)

# Without shaping, a game's return is 1 for a win and -1 for a loss.
plain = DummyVectorEnv([lambda: make_env(shaping=0)] * 8)
plain.seed(100)
games = Collector(dqn, plain).collect(n_episode=100, reset_before_collect=True)
print(f"Won {np.count_nonzero(games.returns > 0)} of {len(games.returns)} games.")
