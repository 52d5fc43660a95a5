"""RLlib's PPO with its action-masking module. It needs `pip install "ray[rllib]"`.

It trains for under a minute: enough to show that no move is illegal, but not to play well.
"""

import gymnasium as gym
import numpy as np
import ray
from gymnasium.wrappers import DtypeObservation, FlattenObservation
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

from salvo_gym.envs import MaskInObservation, ShapedReward

ITERATIONS = 10


def make_env(_config):
    env = gym.make("salvo_gym:SalvoMini-v0", opponent="random", events=False, on_illegal="raise")
    env = DtypeObservation(FlattenObservation(ShapedReward(env, 0.2, gamma=1)), np.float32)
    return MaskInObservation(env, observation_key="observations", mask_key="action_mask")


ray.init(num_cpus=1, include_dashboard=False)
register_env("salvo", make_env)
algorithm = (
    PPOConfig()
    # The check takes a random action, with no regard for the mask.
    .environment("salvo", disable_env_checking=True)
    .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule))
    .training(train_batch_size_per_learner=2000, minibatch_size=250, num_epochs=4)
    .training(lr=0.001, gamma=1, lambda_=0.3, use_kl_loss=False, clip_param=0.3)
    .debugging(seed=0)
    .build_algo()
)
for iteration in range(ITERATIONS):
    games = algorithm.train()["env_runners"]
    print(f"Iteration {iteration + 1}: mean return {games['episode_return_mean']:.2f}")
algorithm.stop()
ray.shutdown()
