"""Games for people, in a window or a terminal, and in plain text for language models."""

from salvo_gym.play.language import TextAgent, TextWrapper

__all__ = ["TextAgent", "TextWrapper"]
