"""Moved."""

from salvo_gym.training.recipe import load_recipe as load_recipe
