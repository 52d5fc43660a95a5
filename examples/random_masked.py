"""One game of random legal moves, with its events."""

import gymnasium as gym

env = gym.make("salvo_gym:Salvo-v0", opponent="easy", render_mode="ansi")
observation, info = env.reset(seed=0)
env.action_space.seed(0)
terminated = False
while not terminated:  # A duel is never truncated.
    action = env.action_space.sample(info["action_mask"])
    observation, reward, terminated, truncated, info = env.step(action)
    for event in info["events"]:
        print(event)

print(env.render())
print("Won." if reward > 0 else "Lost.")
