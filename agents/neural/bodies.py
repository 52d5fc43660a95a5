"""The network that a shape describes."""

from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.agents.neural.shapes import NetworkShape, TowerShape
from salvo_gym.agents.neural.tower_network import TowerNetwork
from salvo_gym.engine.rules import Rules


def new_network(rules: Rules, shape: NetworkShape) -> Network:
    if isinstance(shape, TowerShape):
        return TowerNetwork(rules, shape)
    return PlacementNetwork(rules, shape)
