"""A task small enough to learn in seconds."""

TINY = """
rules = "mini"
opponents = { hard = 1 }

[network]
width = 8
searchers = 2

[imitation]
steps = 256

[ppo]
steps = 512
envs = 32
rollout_steps = 8
batch_size = 128
contact_share = 1

[hiding]
games = 16
batch_size = 8
updates = 1

[validation]
games = 20
"""
