"""A search agent that plays solved mixed strategies, so that studying it gains little."""

from salvo_gym.agents.maximin.agent import MaximinAgent

__all__ = ["MaximinAgent"]
