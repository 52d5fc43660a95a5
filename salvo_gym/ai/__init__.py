"""The Agent protocol, the compiled players, and agents by name."""
