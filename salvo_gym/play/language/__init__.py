"""Text in, text out: an environment and an agent for language models."""

from salvo_gym.play.language.agent import TextAgent
from salvo_gym.play.language.wrapper import TextWrapper

__all__ = ["TextAgent", "TextWrapper"]
