"""The network's two-step choice, as a distribution over the environment's flat actions.

With one flat softmax most legal opening actions would be repositions, and a new policy would
spend its dodge at once.
"""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from salvo_gym.agents.neural.network import IMPOSSIBLE, Destinations, Network, Outputs, is_exporting


class Factors(NamedTuple):
    """A number for each of the three decisions in a move. One that isn't made has 0."""

    attack: Tensor  # Which shot or ping.
    timing: Tensor  # Whether to attack, or to move a ship, and which.
    destination: Tensor

    def total(self) -> Tensor:
        return self.attack + self.timing + self.destination


class MoveDistribution:
    """Destinations are worked out only for the rows that move a ship, which are few."""

    def __init__(self, network: Network, observations: Tensor, masks: Tensor) -> None:
        self.network, self._observations = network, observations
        self._cells, self._attacks = network.rules.cells, network.rules.actions.attacks
        self._placements = 2 * self._cells

        masks = masks.bool()
        may_attack, may_move = masks[:, : self._attacks], masks[:, self._attacks :]
        if is_exporting() or may_attack.any():
            logits, move_logits = self.outputs.attacks, self.outputs.move_logits
        else:  # Everyone is placing, so the first step is forced and the seeker needn't run.
            logits, move_logits = may_attack.float(), may_move[:, : network.movable_ships].float()
        self.attacks = logits.masked_fill(~may_attack, IMPOSSIBLE).log_softmax(1)
        # The log-probabilities of the first step: each shot, each ping, then each ship.
        self.choices = self.attacks
        if network.movable_ships:
            self._allowed = may_move.reshape(-1, network.movable_ships, self._placements)
            move_logits = move_logits.masked_fill(~self._allowed.any(2), IMPOSSIBLE)
            attacks = self.attacks.masked_fill(~may_attack, IMPOSSIBLE)  # All, while placing.
            self.choices = torch.cat([attacks, move_logits], 1).log_softmax(1)

    @cached_property
    def outputs(self) -> Outputs:
        outputs: Outputs = self.network(self._observations)
        return outputs

    @cached_property
    def timing(self) -> Tensor:
        """The log-probabilities of attacking, then of moving each ship."""
        attacks, ships = self.choices[:, : self._attacks], self.choices[:, self._attacks :]
        return torch.cat([attacks.logsumexp(1, keepdim=True), ships], 1)

    def choose(self, draws: Tensor | None) -> tuple[Tensor, Tensor]:
        """Actions, and the log-probabilities of their destinations.

        `draws` has two uniform numbers in [0, 1) for each row; `None` chooses greedily.
        """
        choices = self._likeliest() if draws is None else sample(self.choices, draws[:, 0])
        log_probs = torch.zeros_like(self.choices[:, 0])
        moving = choices >= self._attacks
        # An exported graph can't branch on its input, so it finds a destination for every row.
        if not self.network.movable_ships or not (is_exporting() or moving.any()):
            return choices, log_probs
        rows = torch.arange(choices.shape[0], device=choices.device)
        rows = rows if is_exporting() else rows[moving]
        ships = (choices[rows] - self._attacks).clamp(min=0)
        places = self.destinations(rows, ships).log_probs
        place = self._first_best(places) if draws is None else sample(places, draws[rows, 1])
        moves = choices.scatter(0, rows, self._attacks + ships * self._placements + place)
        log_probs = log_probs.scatter(0, rows, _pick(places, place))
        return torch.where(moving, moves, choices), log_probs * moving

    def evaluate(self, actions: Tensor, *, with_destinations: bool) -> tuple[Factors, Factors]:
        """The actions' log-probabilities, and the entropy of each decision that they made."""
        moving, beyond = actions >= self._attacks, actions - self._attacks
        ships = torch.where(moving, beyond // self._placements, -1)
        attack = _pick(self.attacks, actions.clamp(max=self._attacks - 1)) * ~moving
        destination = spread = torch.zeros_like(attack)
        if with_destinations and moving.any():
            rows = moving.nonzero()[:, 0]
            places = self.destinations(rows, ships[rows]).log_probs
            destination = destination.scatter(
                0, rows, _pick(places, beyond[rows] % self._placements)
            )
            spread = spread.scatter(0, rows, entropy(places))
        return (
            Factors(attack, _pick(self.timing, ships + 1), destination),
            Factors(entropy(self.attacks) * ~moving, entropy(self.timing), spread),
        )

    def destinations(self, rows: Tensor, ships: Tensor) -> Destinations:
        return self.network.destinations(
            self._observations[rows], ships, self._allowed[rows, ships]
        )

    def flat_log_probs(self) -> Tensor:
        """The log-probability of every action. This is the slow way."""
        ships = self.choices[:, self._attacks :]
        moves = ships[:, :, None].repeat(1, 1, self._placements)
        for ship in range(self.network.movable_ships):
            if len(rows := self._allowed[:, ship].any(1).nonzero()[:, 0]):
                moves[rows, ship] += self.destinations(rows, torch.full_like(rows, ship)).log_probs
        return torch.cat([self.choices[:, : self._attacks], moves.flatten(1)], 1)

    def _likeliest(self) -> Tensor:
        """The likeliest kind of move, then its likeliest cell: many good cells share one mass."""
        count = self._attacks // self._cells
        planes = self.choices[:, : self._attacks].reshape(-1, count, self._cells)
        kinds = torch.cat([planes.logsumexp(2), self.choices[:, self._attacks :]], 1).argmax(1)
        attack = kinds * self._cells + _pick(self._first_best(planes), kinds.clamp(max=count - 1))
        return torch.where(kinds < count, attack, kinds + (self._attacks - count))

    def _first_best(self, logits: Tensor) -> Tensor:
        is_best = logits >= logits.amax(-1, keepdim=True) - self.network.tie_margin
        return is_best.float().argmax(-1)


def timing_log_probs(move_logits: Tensor, may_move: Tensor) -> Tensor:
    """`MoveDistribution.timing`, for positions in which an attack is legal."""
    return pad(move_logits.masked_fill(~may_move, IMPOSSIBLE), (1, 0)).log_softmax(1)


def _pick(values: Tensor, indices: Tensor) -> Tensor:
    return values.gather(1, indices[:, None])[:, 0]


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(1)


def sample(log_probs: Tensor, draws: Tensor) -> Tensor:
    """By the inverse of the cumulative sum, which can't land on an entry without mass."""
    cumulative = log_probs.exp().cumsum(1)
    targets = (1 - draws[:, None]).clamp(min=1e-9) * cumulative[:, -1:]
    return (cumulative < targets).sum(1)
