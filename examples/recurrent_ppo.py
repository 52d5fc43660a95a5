"""RecurrentPPO sees only its last shot's result, so it has to remember where it has fired.

In under half a CPU minute it should need under 4 turns, where `random` needs 4.6.
"""

import gymnasium as gym
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env

from salvo_gym import Rules
from salvo_gym.agents.sb3_model import SB3Agent
from salvo_gym.arena import evaluate
from salvo_gym.envs import LastResultOnly

rules = Rules.of("classic", rows=2, cols=3, fleet=(2,))


def make_env():
    # RecurrentPPO knows nothing of masks, so a repeated shot wastes the turn.
    return LastResultOnly(gym.make("salvo_gym:SalvoSolo-v0", rules=rules))


model = RecurrentPPO(
    "MlpLstmPolicy",
    make_vec_env(make_env, n_envs=32, seed=0),
    policy_kwargs={
        "lstm_hidden_size": 32,
        "net_arch": [],
        "enable_critic_lstm": False,
        "shared_lstm": True,
    },
    learning_rate=0.01,
    n_steps=16,
    batch_size=512,
    n_epochs=4,
    gamma=0.9,
    ent_coef=0.01,
    seed=0,
)
model.learn(total_timesteps=20_000)

# The agent takes the wrappers from the model, and keeps the LSTM's state for each game.
for name, agent in {"RecurrentPPO": SB3Agent(model), "random": "random"}.items():
    result = evaluate(agent, solo=True, rules=rules, games=1000)
    print(f"{name}: {result.mean_turns:.2f} ± {result.mean_turns_se:.2f} turns")
