"""The networks behind the PPO agents, and their checkpoints."""
