"""What numba needs to compile the game. Nothing here knows a rule."""
