"""Training PPO agents with Stable-Baselines3."""
