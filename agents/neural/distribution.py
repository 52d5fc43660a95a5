"""The network's two-step choice, as a distribution over the environment's flat actions."""

import torch
from torch import Tensor

from salvo_gym.agents.neural.network import Assessment, Hideouts, SalvoNetwork, Verdict


class MoveDistribution:
    """Destinations are worked out only for the rows that reposition, which are few."""

    def __init__(self, network: SalvoNetwork, observations: Tensor, masks: Tensor) -> None:
        self._network, self._observations, self._masks = network, observations, masks
        self._attacks = network.attack_actions
        self._destinations = 2 * network.rules.cells
        self.assessment: Assessment = network(observations, masks)

    def verdict(self) -> Verdict:
        return self._network.judge(self.assessment)

    def choose(self, draws: Tensor | None) -> tuple[Tensor, Tensor]:
        """Actions and their log-probabilities.

        `draws` has two uniform numbers in [0, 1) for each row; `None` chooses greedily.
        """
        log_probs = self.assessment.choices
        choices = self._likeliest_choices() if draws is None else _sample(log_probs, draws[:, 0])
        actions, chosen = choices.clone(), _pick(log_probs, choices)
        moving = choices >= self._attacks
        if moving.any():
            ships = choices[moving] - self._attacks
            places = self._hideouts(moving, ships).log_probs
            place = places.argmax(1) if draws is None else _sample(places, draws[moving, 1])
            actions[moving] = self._attacks + ships * self._destinations + place
            chosen = chosen.index_put((moving,), _pick(places, place), accumulate=True)
        return actions, chosen

    def evaluate(self, actions: Tensor, *, with_destinations: bool = True) -> tuple[Tensor, Tensor]:
        """The actions' log-probabilities, and an estimate of each row's entropy."""
        log_probs = self.assessment.choices
        moving = actions >= self._attacks
        beyond = actions - self._attacks
        choices = torch.where(moving, self._attacks + beyond // self._destinations, actions)
        chosen, entropy = _pick(log_probs, choices), _entropy(log_probs)
        if with_destinations and moving.any():
            places = self._hideouts(moving, choices[moving] - self._attacks).log_probs
            place = beyond[moving] % self._destinations
            chosen = chosen.index_put((moving,), _pick(places, place), accumulate=True)
            entropy = entropy.index_put((moving,), _entropy(places), accumulate=True)
        return chosen, entropy

    def flat_log_probs(self) -> Tensor:
        """The log-probability of every action. This is the slow way."""
        choices = self.assessment.choices
        every_row = torch.ones_like(choices[:, 0], dtype=torch.bool)
        parts = [choices[:, : self._attacks]]
        for ship in range(self._network.movable_ships):
            places = self._hideouts(every_row, torch.full_like(every_row, ship, dtype=torch.long))
            parts.append(choices[:, self._attacks + ship, None] + places.log_probs)
        return torch.cat(parts, 1)

    def _likeliest_choices(self) -> Tensor:
        """The likeliest kind of move, then its likeliest cell: many good cells share one mass."""
        cells, choices = self._network.rules.cells, self.assessment.choices
        attacks, ships = choices.tensor_split([self._attacks], 1)
        planes = attacks.reshape(len(choices), -1, cells)
        kinds = torch.cat([planes.logsumexp(2), ships], 1).argmax(1)
        count = self._attacks // cells
        attack = kinds * cells + _pick(planes.argmax(2), kinds.clamp(max=count - 1))
        return torch.where(kinds < count, attack, kinds + (self._attacks - count))

    def _hideouts(self, rows: Tensor, ships: Tensor) -> Hideouts:
        allowed = self._network.destination_masks(self._masks)[rows.nonzero()[:, 0], ships]
        return self._network.hideouts(self._observations[rows], ships, allowed)


def _pick(values: Tensor, indices: Tensor) -> Tensor:
    return values.gather(1, indices[:, None])[:, 0]


def _entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(1)


def _sample(log_probs: Tensor, draws: Tensor) -> Tensor:
    """By the inverse of the cumulative sum, which can't land on an entry without mass."""
    cumulative = log_probs.exp().cumsum(1)
    targets = (1 - draws[:, None]).clamp(min=1e-9) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, targets)[:, 0]
