"""Self-play: one network hides and seeks against itself, with no teacher and no opponent."""
