"""Pictures and text of a game, from one player's view."""
