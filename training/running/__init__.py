"""Training runs: recipes, their folders, curricula and leagues."""
