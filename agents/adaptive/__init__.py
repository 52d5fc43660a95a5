"""The posterior agent with a memory of the match."""

from salvo_gym.agents.adaptive.agent import AdaptiveAgent

__all__ = ["AdaptiveAgent"]
