"""Who plays: agents as the arena holds them, their CPU limit, and the runs of a method."""
