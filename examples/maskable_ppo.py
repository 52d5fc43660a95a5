"""Stock MaskablePPO with SalvoPolicy, on the small board, evaluated with its masks.

It should win over 80% of its games against `medium`, after one or two CPU minutes.
`SalvoPPO`, in docs/training.md, learns faster still.
"""

from sb3_contrib import MaskablePPO

from salvo_gym.agents.sb3_model import SB3Agent
from salvo_gym.arena import evaluate
from salvo_gym.training import SalvoPolicy, SalvoVecEnv

env = SalvoVecEnv("SalvoMini-v0", num_envs=256, opponent="medium")
model = MaskablePPO(
    SalvoPolicy,
    env,
    learning_rate=lambda left: 0.02 * left,  # It falls to 0. A small network suits a high rate.
    n_steps=16,
    batch_size=512,
    n_epochs=1,
    gae_lambda=0.8,
    seed=0,
    verbose=1,
)
model.learn(total_timesteps=300_000, log_interval=10)

# The evaluate_policy and EvalCallback of stable_baselines3 ignore masks, and don't say so.
# Use this, or their namesakes in sb3_contrib.common.maskable.
result = evaluate(SB3Agent(model), "medium", rules="mini", games=4000)
low, high = result.win_rate_ci95
print(f"Won {result.win_rate:.1%} of {result.games} games ({low:.1%} to {high:.1%}).")
