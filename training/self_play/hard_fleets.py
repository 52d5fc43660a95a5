"""An archive of fleets that searches found hard for the seeker.

A hider that learns by gradient is slow to find the rare fleets that are hard as wholes. Each
search's last generation is kept as a family, and a family is drawn more often the more turns it
has lately cost. Training on the newest family alone makes the seeker forget the others.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.fleets import Fleet, decode_fleet, encode_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.training.exploitation.fleet_search import (
    PARENTS,
    POPULATION,
    generations,
    training_games,
)
from salvo_gym.training.self_play.rollouts import Rollout

FAMILIES = 64
_TEMPERATURE = 0.2  # A family that costs this many turns more is drawn e times as often.
_EVEN_SHARE = 0.001  # Of the races, for a family that costs what the hider's own fleets do.
_NEW_COST = 0.6  # What a family is taken to cost until its games tell.
_LARGEST_SHARE = 0.05  # For any one family.
_MEMORY = 300  # About how many of a family's games its cost is averaged over.


class HardFleets(nn.Module):
    """A module, so that it is saved with the run."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules
        # More ships and cells take more generations; these numbers were set by hand.
        self._generations = min(max(len(rules.fleet) * rules.cells // 12, 6), 100)
        self.codes = nn.Buffer(torch.zeros(FAMILIES, PARENTS, len(rules.fleet), dtype=torch.int16))
        # In turns more than the hider's own fleets cost. A place without a family has -inf.
        self.costs = nn.Buffer(torch.full((FAMILIES,), -torch.inf))
        self.searches = nn.Buffer(torch.tensor(0))

    @property
    def games_played(self) -> int:
        return int(self.searches) * self._generations * POPULATION

    def search(self, seeker: PlacementNetwork) -> int:
        """Add a family, in place of the easiest if the archive is full. Return the games played."""
        rules = replace(self._rules, volley=False)
        seeker, rng = seeker.for_rules(rules), np.random.default_rng(np.random.randint(2**31))
        search = generations(rules, partial(_solo_games, seeker, rng), rng)
        parents = next(islice(search, self._generations - 1, None))
        place = self.costs.argmin()
        self.codes[place] = torch.tensor([encode_fleet(rules, fleet) for fleet in parents])
        self.costs[place] = _NEW_COST
        self.searches.add_(1)
        return self._generations * POPULATION

    def draw(self, races: int, most: float) -> tuple[Tensor, list[Fleet]]:
        """Families for up to the share `most` of that many races, and a fleet from each."""
        shares = (_EVEN_SHARE * (self.costs / _TEMPERATURE).exp()).clamp(max=_LARGEST_SHARE)
        if not (count := int(races * min(float(shares.sum()), most))):
            return torch.zeros(0, dtype=torch.int64), []
        families = torch.multinomial(shares, count, replacement=True)
        codes = self.codes[families, torch.randint(PARENTS, (count,))]
        return families, [decode_fleet(self._rules, fleet) for fleet in codes.tolist()]

    def record(self, families: Tensor, costs: Tensor) -> None:
        games = families.bincount(minlength=FAMILIES)
        surprises = families.bincount(costs - self.costs[families], minlength=FAMILIES)
        self.costs.add_(surprises / (games + _MEMORY))


def _solo_games(
    network: PlacementNetwork, rng: np.random.Generator, fleets: list[Fleet]
) -> np.ndarray:
    games = training_games(network.rules, fleets, rng, solo=True)
    return Rollout(network, games).costs[::2].numpy()
