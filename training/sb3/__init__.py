"""What Stable-Baselines3 is extended with: a VecEnv, a policy, a buffer and a callback."""
