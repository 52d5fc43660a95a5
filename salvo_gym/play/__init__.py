"""The game for people: playing an agent, and watching agents play, in a window or a terminal."""
