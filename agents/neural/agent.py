"""A trained network as an agent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import Network, chunks_of
from salvo_gym.agents.neural.tensor_files import checksum
from salvo_gym.engine.channels import observation_shape
from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views
from salvo_gym.players.agent import ActsInBatches
from salvo_gym.players.placing import placed_by_moves
from salvo_gym.players.policy import OBSERVATIONS

_DRAW_BITS = 24
_FLEET_OPTIONS = ("rows", "cols", "fleet", "touching")  # What decides if a fleet is legal.


class PPOAgent(ActsInBatches):
    """The network alone: no scripted moves and no search.

    One that was trained under `placement=True` places its own ships under any rules. Any other
    takes the seeded fleet.

    Args:
        network: Its weights are used as they are, not copied.
        greedy: Whether to play the likeliest move, or to sample from the view's seed.
        name: What error messages call it.
        fleet: One to place in every game that has the board and the ships of its own rules.
    """

    policy_inputs = (OBSERVATIONS,)

    def __init__(
        self,
        network: Network,
        *,
        greedy: bool,
        name: str = "This network",
        fleet: Fleet | None = None,
    ) -> None:
        self.network = network
        self.greedy = greedy
        self.name = name
        self.fleet = None if fleet is None else check_fleet(network.rules, fleet)
        self._networks: dict[Rules, Network] = {}
        if self.fleet or network.rules.placement:  # Having these takes games off their fast path.
            self.place_fleet, self.place_fleets = self._place_fleet, self._place_fleets

    @property
    def weights_checksum(self) -> str:
        """Names the weights: the start of the SHA-256 that their checkpoint holds."""
        return checksum(self.network.state_dict()).hex()[:12]

    def check_rules(self, rules: Rules) -> None:
        self._network_for(rules)

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions, chunks = self._split(views)
        draws = None if self.greedy else _draws(views.seeds)
        for rows in chunks:
            actions[rows] = self._choose(views, rows, None if draws is None else draws[rows])
        return actions

    @torch.inference_mode()
    def action_probabilities(self, views: Views) -> NDArray[np.float32]:
        """Shape `(len(views), action_count)`: what it plays, so one action if it is greedy."""
        actions, chunks = (self.act_batch(views), []) if self.greedy else self._split(views)
        chances = np.zeros((len(views), views.rules.action_count), np.float32)
        chances[np.arange(len(views)), actions] = 1
        for rows in chunks:
            found = self._moves(views, rows).flat_log_probs().exp().cpu().numpy()
            chances[rows, : found.shape[1]] = found
        return chances

    @torch.inference_mode()
    def heat_map(self, view: View) -> NDArray[np.float32]:
        """The chance of a ship in each unfired cell."""
        belief = self._moves(view.as_batch(), np.arange(1)).outputs.belief
        unfired = ~view.enemy_waters.fired
        return np.asarray(belief.sigmoid().cpu().numpy().reshape(unfired.shape) * unfired)

    def as_module(self, rules: Rules) -> nn.Module:
        """Greedy play as `module(observations, masks) -> actions`, to trace or to export."""
        return _GreedyPlay(self.network.for_rules(rules)).eval()

    def _place_fleet(self, rules: Rules, seed: int) -> Fleet | None:
        return self._place_fleets(rules, [seed])[0]

    def _place_fleets(self, rules: Rules, seeds: Sequence[int]) -> Sequence[Fleet | None]:
        own = self.network.rules
        is_own_board = all(getattr(rules, key) == getattr(own, key) for key in _FLEET_OPTIONS)
        if self.fleet and is_own_board:
            return [self.fleet] * len(seeds)
        if rules.placement or not own.placement or not len(seeds):
            return [None] * len(seeds)
        return placed_by_moves(self, rules, seeds)

    def _split(self, views: Views) -> tuple[NDArray[np.int64], list[NDArray[np.int64]]]:
        """Actions that hold any seeded placings, and chunks of the rows left to the network."""
        actions, rows = np.zeros(len(views), np.int64), np.arange(len(views))
        if views.rules.placement and not self.network.rules.placement:
            actions[views.placing] = views.seeded_placings[views.placing]
            rows = rows[~views.placing]
        return actions, chunks_of(rows, views.rules)

    @torch.inference_mode()
    def _choose(
        self, views: Views, rows: NDArray[np.int64], draws: NDArray[np.float32] | None
    ) -> NDArray[np.int64]:
        chosen, _ = self._moves(views, rows).choose(None if draws is None else self._tensor(draws))
        return chosen.cpu().numpy()

    def _moves(self, views: Views, rows: NDArray[np.int64]) -> MoveDistribution:
        network = self._network_for(views.rules)
        observations, masks = views.observations[rows], views.action_masks[rows]
        if network.rules.placement != views.rules.placement:  # What placing adds comes last.
            observations = observations[:, : observation_shape(network.rules)[0]]
            masks = masks[:, : network.rules.action_count]
        return MoveDistribution(network, self._tensor(observations), self._tensor(masks))

    def _network_for(self, rules: Rules) -> Network:
        if rules not in self._networks:
            keeps_seeded_fleet = rules.placement and not self.network.rules.placement
            played = replace(rules, placement=False) if keeps_seeded_fleet else rules
            try:
                self._networks[rules] = self.network.for_rules(played)
            except ValueError as error:
                raise ValueError(f"{self.name} {error}.") from None
        return self._networks[rules]

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.as_tensor(array, device=self.network.device)


class DuelPPOAgent(PPOAgent):
    """An agent trained in duels, where its network also learned to estimate the outcome."""

    @torch.inference_mode()
    def win_chance(self, view: View) -> float:
        """Its chance of winning, on its own move, against the opponents that it trained with."""
        outputs = self._moves(view.as_batch(), np.arange(1)).outputs
        return float(self.network.values(outputs).win_logit.sigmoid())


class _GreedyPlay(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        return MoveDistribution(self.network, observations, masks).choose(None)[0]


def _draws(seeds: NDArray[np.uint64]) -> NDArray[np.float32]:
    """Two uniform numbers from each seed, with as many bits as a float32 holds exactly."""
    halves = np.stack([seeds, seeds >> np.uint64(32)], axis=1)
    return np.asarray(halves % 2**_DRAW_BITS / 2**_DRAW_BITS, np.float32)
