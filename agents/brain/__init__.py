"""Tiny agents whose weights `salvo evolve` finds."""

from salvo_gym.agents.brain.agent import Brain, load_brain

__all__ = ["Brain", "load_brain"]
