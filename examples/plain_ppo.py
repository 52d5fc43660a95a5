"""Stable-Baselines3's own PPO, which knows nothing of masks: an illegal action wastes the shot."""

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from salvo_gym.envs import ShapedReward
from salvo_gym.training import BoardExtractor


def make_env():
    # With shots alone, few actions are illegal. Shaping rewards each hit as it happens.
    return gym.make("salvo_gym:SalvoMini-v0", opponent="random", sonar=False, reposition=False)


envs = make_vec_env(make_env, n_envs=16, seed=0, wrapper_class=ShapedReward)
board = {"features_extractor_class": BoardExtractor}  # The stock CNN needs a larger image.
model = PPO("CnnPolicy", envs, policy_kwargs=board, n_steps=128, n_epochs=2, seed=0, verbose=1)
model.learn(total_timesteps=100_000)

# Sample, because a greedy policy without masks can repeat one illegal action for the whole game.
returns, _ = evaluate_policy(
    model,
    make_vec_env(make_env, seed=1000),
    n_eval_episodes=500,
    deterministic=False,
    return_episode_rewards=True,
)
print(f"Won {returns.count(1)} of {len(returns)} games.")
