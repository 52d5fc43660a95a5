"""The joint posterior over the enemy's fleet: an agent, a heat map and samplers."""

from salvo_gym.agents.posterior.agent import PosteriorAgent
from salvo_gym.agents.posterior.tools import heat_map, sample_fleets, sample_games

__all__ = ["PosteriorAgent", "heat_map", "sample_fleets", "sample_games"]
