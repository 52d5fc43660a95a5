"""Tournaments: the schedule, its matches, and the folder that keeps them."""
