"""The Agent protocol, agents by name, and the runner that seats them at games."""
