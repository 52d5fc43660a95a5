"""Agents that run in a process of their own."""

from salvo_gym.agents.external.agent import ExternalBot

__all__ = ["ExternalBot"]
