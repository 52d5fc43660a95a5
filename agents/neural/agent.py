"""A trained network as an agent."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import Network, Outputs, chunks_of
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
        # An agent that has these methods takes games off their fast path, so others lack them.
        if self.fleet or network.rules.placement:
            self.place_fleet = self._place_fleet
            self.place_fleets = self._place_fleets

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
            actions[rows] = self._choose(views, rows, draws)
        return actions

    @torch.inference_mode()
    def action_probabilities(self, views: Views) -> NDArray[np.float32]:
        """Shape `(len(views), action_count)`: what it plays, so one action if it is greedy."""
        if self.greedy:
            actions = self.act_batch(views)
            chunks: list[NDArray[np.int64]] = []
        else:
            actions, chunks = self._split(views)
        chances = np.zeros((len(views), views.rules.action_count), np.float32)
        chances[np.arange(len(views)), actions] = 1
        for rows in chunks:
            by_network = self._moves(views, rows).flat_log_probs().exp().cpu().numpy()
            chances[rows, : by_network.shape[1]] = by_network
        return chances

    @torch.inference_mode()
    def heat_map(self, view: View) -> NDArray[np.float32]:
        """The chance of a ship in each unfired cell."""
        chances = self._outputs(view).belief.sigmoid().cpu().numpy()
        unfired = ~view.enemy_waters.fired
        return np.asarray(chances.reshape(unfired.shape) * unfired)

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
        actions = np.zeros(len(views), np.int64)
        rows = np.arange(len(views))
        if views.rules.placement and not self.network.rules.placement:
            actions[views.placing] = views.seeded_placings[views.placing]
            rows = rows[~views.placing]
        return actions, chunks_of(rows, views.rules)

    @torch.inference_mode()
    def _choose(
        self, views: Views, rows: NDArray[np.int64], draws: NDArray[np.float32] | None
    ) -> NDArray[np.int64]:
        own_draws = None if draws is None else self._tensor(draws[rows])
        actions, _ = self._moves(views, rows).choose(own_draws)
        return actions.cpu().numpy()

    def _outputs(self, view: View) -> Outputs:
        return self._moves(view.as_batch(), np.arange(1)).outputs

    def _moves(self, views: Views, rows: NDArray[np.int64]) -> MoveDistribution:
        network = self._network_for(views.rules)
        observations = views.observations[rows]
        masks = views.action_masks[rows]
        if network.rules.placement != views.rules.placement:
            # The channel and the actions that placing adds come last, so they are cut off.
            channel_count, _, _ = observation_shape(network.rules)
            observations = observations[:, :channel_count]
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
        values = self.network.values(self._outputs(view))
        return float(values.win_logit.sigmoid())


class _GreedyPlay(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        actions, _ = MoveDistribution(self.network, observations, masks).choose(draws=None)
        return actions


def _draws(seeds: NDArray[np.uint64]) -> NDArray[np.float32]:
    """Two uniform numbers from each seed, with as many bits as a float32 holds exactly."""
    halves = np.stack([seeds, seeds >> np.uint64(32)], axis=1)
    return np.asarray(halves % 2**_DRAW_BITS / 2**_DRAW_BITS, np.float32)
