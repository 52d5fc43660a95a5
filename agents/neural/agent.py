"""A trained network as an agent."""

import numpy as np
import torch
from numpy.typing import NDArray

from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import Assessment, SalvoNetwork
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views

# Larger batches fall out of the processor's cache, and run slower.
_CHUNK = 128
_DRAW_BITS = 24


class PPOAgent:
    """The network alone: no scripted moves and no search.

    Args:
        network: Its weights are used as they are, not copied.
        greedy: Whether to play the likeliest move, or to sample from the view's seed.
        name: What error messages call it.
    """

    def __init__(self, network: SalvoNetwork, *, greedy: bool, name: str = "This network") -> None:
        self.network = network
        self.greedy = greedy
        self.name = name

    def check_rules(self, rules: Rules) -> None:
        trained, asked = self.network.rules.to_json(), rules.to_json()
        differences = [
            f"{option}={trained[option]!r}, not {asked[option]!r}"
            for option in trained
            if repr(trained[option]) != repr(asked[option])
        ]
        if differences:
            raise ValueError(f"{self.name} was trained for other rules: {'; '.join(differences)}.")

    def act(self, view: View) -> int:
        return int(self.act_batch(view.as_batch())[0])

    @torch.inference_mode()
    def act_batch(self, views: Views) -> NDArray[np.int64]:
        actions = np.empty(len(views), np.int64)
        draws = None if self.greedy else self._tensor(_draws(views.seeds))
        for start in range(0, len(views), _CHUNK):
            rows = slice(start, start + _CHUNK)
            chosen, _ = self._moves(views, rows).choose(None if draws is None else draws[rows])
            actions[rows] = chosen.cpu().numpy()
        return actions

    def heat_map(self, view: View) -> NDArray[np.float32]:
        """The chance of a ship in each unfired cell."""
        chances = self._assess(view).belief.sigmoid().cpu().numpy()
        unfired = ~view.enemy_waters.fired
        return np.asarray(chances.reshape(unfired.shape) * unfired)

    @torch.inference_mode()
    def _assess(self, view: View) -> Assessment:
        return self._moves(view.as_batch(), slice(None)).assessment

    def _moves(self, views: Views, rows: slice) -> MoveDistribution:
        if views.rules != self.network.rules:
            self.check_rules(views.rules)
        observations, masks = views.observations[rows], views.action_masks[rows]
        return MoveDistribution(self.network, self._tensor(observations), self._tensor(masks))

    def _tensor(self, array: NDArray[np.generic]) -> torch.Tensor:
        return torch.as_tensor(array, device=self.network.backdrop.device)


class DuelPPOAgent(PPOAgent):
    """An agent trained in duels, where its network also learned to judge the outcome."""

    @torch.inference_mode()
    def win_chance(self, view: View) -> float:
        """Its chance of winning, on its own move, against the opponents that it trained with."""
        return float(self.network.judge(self._assess(view)).win_logit.sigmoid())


def _draws(seeds: NDArray[np.uint64]) -> NDArray[np.float32]:
    """Two uniform numbers from each seed, with as many bits as a float32 holds exactly."""
    halves = np.stack([seeds, seeds >> np.uint64(32)], axis=1)
    return np.asarray(halves % 2**_DRAW_BITS / 2**_DRAW_BITS, np.float32)
