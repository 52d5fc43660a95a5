"""Stable-Baselines3's own PPO, which knows nothing of masks: an illegal action wastes the shot.

It has first to learn not to fire at a cell twice, so the board is small. It should win over 80% of
its games against `random`, in about half a CPU minute.
"""

import gymnasium as gym
from scipy.stats import binomtest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from salvo_gym.envs import ShapedReward
from salvo_gym.training import BoardExtractor


def make_env():
    return gym.make("salvo_gym:SalvoClassic-v0", opponent="random", rows=4, cols=4, fleet=(3, 2))


# Shaping rewards each hit as it happens.
envs = make_vec_env(
    make_env, n_envs=16, seed=0, wrapper_class=ShapedReward, wrapper_kwargs={"scale": 0.3}
)
board = {
    "features_extractor_class": BoardExtractor,  # The stock CNN needs a larger image.
    "features_extractor_kwargs": {"width": 16, "depth": 1},
    "net_arch": [],
}
model = PPO(
    "CnnPolicy",
    envs,
    policy_kwargs=board,
    learning_rate=0.003,
    n_steps=64,
    batch_size=256,
    n_epochs=4,
    gae_lambda=0.5,
    ent_coef=0.02,
    seed=0,
    verbose=1,
)
model.learn(total_timesteps=80_000, log_interval=10)

# Sample, because a greedy policy without masks can repeat one illegal action for the whole game.
returns, _ = evaluate_policy(
    model,
    make_vec_env(make_env, seed=1000),
    n_eval_episodes=1000,
    deterministic=False,
    return_episode_rewards=True,
)
result = binomtest(returns.count(1), len(returns))
low, high = result.proportion_ci(method="wilson")
print(f"Won {result.statistic:.1%} of {result.n} games ({low:.1%} to {high:.1%}).")
