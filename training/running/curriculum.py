"""Moved."""

from salvo_gym.training.running.run import train as train
