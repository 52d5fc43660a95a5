"""An archive of fleets that searches found hard for the seeker.

A hider that learns by gradient is slow to find the rare fleets that are hard as wholes. Each
search's last generation is kept as a family, and a family is drawn more often the more turns it
has lately cost. Training on the newest family alone makes the seeker forget the others.
"""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.placement_network import PlacementNetwork
from salvo_gym.engine.fleets import Fleet, decode_fleet, encode_fleet
from salvo_gym.engine.games import HIDER, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.solver.fleets import list_fleets
from salvo_gym.training.exploitation.fleet_search import (
    PARENTS,
    POPULATION,
    generations,
    training_games,
)
from salvo_gym.training.self_play.rollouts import episode_number, play
from salvo_gym.training.self_play.team import Team

FAMILIES = 64
_TEMPERATURE = 0.2  # A family that costs this many turns more is drawn e times as often.
_EVEN_SHARE = 0.001  # Of the hiders, for a family that costs what their own fleets do.
_NEW_COST = 0.6  # What a family is taken to cost until its games tell.
_LARGEST_SHARE = 0.05  # For any one family.
_MEMORY = 300  # About how many of a family's games its cost is averaged over.


class Dealt(NamedTuple):
    """A row for each fleet that was dealt from the archive."""

    families: Tensor
    episodes: Tensor  # Of the searches for those fleets.


class HardFleets(nn.Module):
    """A module, so that it is saved with the run. Every worker has the same copy."""

    def __init__(self, rules: Rules, team: Team) -> None:
        super().__init__()
        self._rules = replace(rules, volley=False)
        self._team = team
        # Where the fleets are few, the hider tries them all, and an archive only disturbs it.
        self._is_needed = list_fleets(self._rules) is None
        # More ships and cells take more generations.
        self._generations = min(max(len(rules.fleet) * rules.cells // 12, 6), 100)
        self.codes = nn.Buffer(torch.zeros(FAMILIES, PARENTS, len(rules.fleet), dtype=torch.int16))
        # In turns more than the hider's own fleets cost. A place without a family has -inf.
        self.costs = nn.Buffer(torch.full((FAMILIES,), -torch.inf))
        self.searches = nn.Buffer(torch.tensor(0))

    @property
    def games_played(self) -> int:
        return int(self.searches) * self._generations * POPULATION

    def search_if_due(self, seeker: PlacementNetwork, searches_due: int) -> int:
        """Add a family, in place of the easiest if the archive is full. Return the games played."""
        if not self._is_needed or self.searches >= searches_due:
            return 0
        # Every worker evolves the same fleets, and plays a share of each generation.
        (seed,) = self._team.from_leader(np.random.randint(2**31))
        trial = partial(self._turns_to_sink, seeker.for_rules(self._rules))
        search = generations(self._rules, trial, np.random.default_rng(int(seed)))
        parents = next(islice(search, self._generations - 1, None))

        place = self.costs.argmin()
        self.codes[place] = torch.tensor([encode_fleet(self._rules, fleet) for fleet in parents])
        self.costs[place] = _NEW_COST
        self.searches.add_(1)
        return self._generations * POPULATION

    def deal(self, games: Games, most_share: float) -> Dealt:
        """Give fleets from the archive to at most that share of the hiders in new games."""
        seats = [HIDER] if games.solo else [HIDER, 1 - HIDER]
        hiders = [(game, seat) for seat in seats for game in range(len(games))]
        shares = (_EVEN_SHARE * (self.costs / _TEMPERATURE).exp()).clamp(max=_LARGEST_SHARE)
        # Rounded at random, since one worker of many may have less than a hider to deal to.
        count = int(len(hiders) * min(float(shares.sum()), most_share) + np.random.rand())
        count = min(count, len(hiders) - 1)
        if count == 0:
            nothing = torch.zeros(0, dtype=torch.int64)
            return Dealt(families=nothing, episodes=nothing)

        families = torch.multinomial(shares, count, replacement=True)
        codes = self.codes[families, torch.randint(PARENTS, (count,))]
        for (game, seat), code in zip(hiders[:count], codes.tolist(), strict=True):
            fleet = decode_fleet(self._rules, code)
            games.arrange(game, (fleet, None) if seat == 0 else (None, fleet))
        dealt_games, dealt_seats = np.array(hiders[:count]).T
        return Dealt(families, torch.as_tensor(episode_number(dealt_games, 1 - dealt_seats)))

    def record(self, families: Tensor, costs: Tensor) -> None:
        """Move each family's cost towards what its fleets have just cost."""
        games = families.bincount(minlength=FAMILIES)
        errors = families.bincount(costs - self.costs[families], minlength=FAMILIES)
        games, errors = self._team.sum(torch.stack([games.float(), errors.float()]))
        self.costs.add_(errors / (games + _MEMORY))

    def _turns_to_sink(self, seeker: PlacementNetwork, fleets: list[Fleet]) -> NDArray[np.float32]:
        turns = torch.zeros(len(fleets))
        own = self._team.own_part(range(len(fleets)))
        rng = np.random.default_rng(np.random.randint(2**31))
        games = training_games(self._rules, [fleets[index] for index in own], rng, solo=True)
        play(seeker, games)
        turns[own] = torch.as_tensor(games.turns[:, 0]).float()
        return self._team.sum(turns).numpy()
