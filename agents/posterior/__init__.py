"""The joint posterior over the enemy's fleet: an agent, a heat map and a sampler."""

from salvo_gym.agents.posterior.agent import PosteriorAgent
from salvo_gym.agents.posterior.tools import heat_map, sample_fleets

__all__ = ["PosteriorAgent", "heat_map", "sample_fleets"]
