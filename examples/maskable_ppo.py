"""MaskablePPO on the small board, evaluated with its masks."""

from sb3_contrib import MaskablePPO

from salvo_gym.agents.sb3_model import SB3Agent
from salvo_gym.arena import evaluate
from salvo_gym.training import SalvoPolicy, SalvoVecEnv

env = SalvoVecEnv("SalvoMini-v0", num_envs=64, opponent="easy")
model = MaskablePPO(SalvoPolicy, env, n_steps=32, batch_size=256, n_epochs=2, seed=0, verbose=1)
model.learn(total_timesteps=100_000)

# The evaluate_policy and EvalCallback of stable_baselines3 ignore masks, and don't say so.
# Use this, or their namesakes in sb3_contrib.common.maskable.
result = evaluate(SB3Agent(model), "easy", rules="mini", games=1000)
low, high = result.win_rate_ci95
print(f"Won {result.win_rate:.1%} of {result.games} games ({low:.1%} to {high:.1%}).")
