"""The networks behind the PPO agents, and their checkpoints.

A move goes from `agent` to `distribution`, which asks a `Network`. The default one is in
`placement_network`: `board` reads the observation for it, with the help of `geometry`,
`description` and `covering`, and `placement_layers` has its layers. `tower_network` and
`old_layers` serve older checkpoints.
"""
