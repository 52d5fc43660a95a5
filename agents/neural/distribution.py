"""The network's two-step choice, as a distribution over the environment's flat actions.

With one flat softmax most legal opening actions would be repositions, and a new policy would
spend its dodge at once.

    the first step   | shots | pings | ship 0              | ship 1              | ...
    flat actions     | shots | pings | its destinations... | its destinations... | ...
"""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from salvo_gym.agents.neural.network import IMPOSSIBLE, Destinations, Network, Outputs, is_exporting


class Factors(NamedTuple):
    """A `(batch,)` tensor for each of the three decisions in a move, with 0 if it isn't taken."""

    attack: Tensor  # Which shot or ping.
    timing: Tensor  # Whether to attack, or to move a ship, and which.
    destination: Tensor

    def total(self) -> Tensor:
        return self.attack + self.timing + self.destination


class MoveDistribution:
    """Destinations are worked out only for the rows that move a ship, which are few.

    Attributes:
        attacks: `(batch, attacks)`: the log-probability of each shot and ping, if it attacks.
        choices: `(batch, attacks + movable ships)`: the log-probabilities of the first step.
    """

    def __init__(self, network: Network, observations: Tensor, masks: Tensor) -> None:
        self.network = network
        self._observations = observations
        self._cell_count = network.rules.cells
        self._attack_count = network.rules.actions.attacks
        self._destination_count = 2 * network.rules.cells

        masks = masks.bool()
        may_attack = masks[:, : self._attack_count]
        may_move = masks[:, self._attack_count :]
        if is_exporting() or may_attack.any():
            attack_logits = self.outputs.attacks
            move_logits = self.outputs.move_logits
        else:  # Everyone is placing. The masks force the first step, so any logits will do.
            attack_logits = may_attack.float()
            move_logits = may_move[:, : network.movable_ships].float()
        self.attacks = attack_logits.masked_fill(~may_attack, IMPOSSIBLE).log_softmax(1)

        self.choices = self.attacks
        if network.movable_ships:
            self._allowed = may_move.reshape(-1, network.movable_ships, self._destination_count)
            move_logits = move_logits.masked_fill(~self._allowed.any(2), IMPOSSIBLE)
            # While placing, every attack is masked, and the softmax has made them even again.
            attacks = self.attacks.masked_fill(~may_attack, IMPOSSIBLE)
            self.choices = torch.cat([attacks, move_logits], 1).log_softmax(1)

    @cached_property
    def outputs(self) -> Outputs:
        outputs: Outputs = self.network(self._observations)
        return outputs

    @cached_property
    def timing(self) -> Tensor:
        """Shape `(batch, 1 + movable ships)`: the log-probabilities of attacking, or of moving."""
        attacks, ships = self._split_choices()
        return torch.cat([attacks.logsumexp(1, keepdim=True), ships], 1)

    def choose(self, draws: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return actions, and the log-probabilities of their destinations, or 0 for attacks.

        `draws` is `(batch, 2)`: a uniform number in [0, 1) for each step. `None` chooses greedily.
        """
        choices = self._likeliest() if draws is None else sample(self.choices, draws[:, 0])
        log_probs = torch.zeros_like(choices, dtype=self.choices.dtype)
        is_moving = choices >= self._attack_count
        if not self.network.movable_ships or not (is_exporting() or is_moving.any()):
            return choices, log_probs

        rows = torch.arange(choices.shape[0], device=choices.device)
        if not is_exporting():  # An exported graph finds a destination for every row.
            rows = rows[is_moving]
        ships = (choices[rows] - self._attack_count).clamp(min=0)
        by_destination = self.destinations(rows, ships).log_probs
        if draws is None:
            destinations = self._first_best(by_destination)
        else:
            destinations = sample(by_destination, draws[rows, 1])
        moves = self._attack_count + ships * self._destination_count + destinations
        actions = torch.where(is_moving, choices.scatter(0, rows, moves), choices)
        log_probs = log_probs.scatter(0, rows, _pick(by_destination, destinations))
        return actions, log_probs * is_moving

    def evaluate(self, actions: Tensor, *, with_destinations: bool) -> tuple[Factors, Factors]:
        """The actions' log-probabilities, and the entropy of each decision that they took."""
        is_moving = actions >= self._attack_count
        moves = actions - self._attack_count
        ships = torch.where(is_moving, moves // self._destination_count, -1)
        attacks = actions.clamp(max=self._attack_count - 1)
        attack_log_probs = _pick(self.attacks, attacks) * ~is_moving

        zeros = torch.zeros_like(attack_log_probs)
        destination_log_probs = zeros
        destination_entropies = zeros
        if with_destinations and is_moving.any():
            rows = is_moving.nonzero()[:, 0]
            by_destination = self.destinations(rows, ships[rows]).log_probs
            destinations = moves[rows] % self._destination_count
            destination_log_probs = zeros.scatter(0, rows, _pick(by_destination, destinations))
            destination_entropies = zeros.scatter(0, rows, entropy(by_destination))

        log_probs = Factors(
            attack=attack_log_probs,
            timing=_pick(self.timing, ships + 1),
            destination=destination_log_probs,
        )
        entropies = Factors(
            attack=entropy(self.attacks) * ~is_moving,
            timing=entropy(self.timing),
            destination=destination_entropies,
        )
        return log_probs, entropies

    def destinations(self, rows: Tensor, ships: Tensor) -> Destinations:
        """The second step, for some rows of the batch and a ship in each."""
        allowed = self._allowed[rows, ships]
        return self.network.destinations(self._observations[rows], ships, allowed)

    def flat_log_probs(self) -> Tensor:
        """Shape `(batch, actions)`. It is slow, since it scores every ship's destinations."""
        attacks, ships = self._split_choices()
        moves = ships[:, :, None].repeat(1, 1, self._destination_count)
        for ship in range(self.network.movable_ships):
            rows = self._allowed[:, ship].any(1).nonzero()[:, 0]
            if len(rows):
                moves[rows, ship] += self.destinations(rows, torch.full_like(rows, ship)).log_probs
        return torch.cat([attacks, moves.flatten(1)], 1)

    def _split_choices(self) -> tuple[Tensor, Tensor]:
        """The columns of `choices` for the attacks, and those for the ships."""
        return self.choices[:, : self._attack_count], self.choices[:, self._attack_count :]

    def _likeliest(self) -> Tensor:
        """The likeliest kind of move (a shot, a ping or a ship), and then its likeliest cell.

        Many good cells share their kind's probability, so a plain argmax would favour the ships.
        """
        attack_kinds = self._attack_count // self._cell_count
        attacks, ships = self._split_choices()
        planes = attacks.reshape(-1, attack_kinds, self._cell_count)
        kinds = torch.cat([planes.logsumexp(2), ships], 1).argmax(1)
        cells = _pick(self._first_best(planes), kinds.clamp(max=attack_kinds - 1))
        if_attack = kinds * self._cell_count + cells
        if_ship = kinds + (self._attack_count - attack_kinds)
        return torch.where(kinds < attack_kinds, if_attack, if_ship)

    def _first_best(self, logits: Tensor) -> Tensor:
        """The first index, on the last axis, that is within the tie margin of the best."""
        is_best = logits >= logits.amax(-1, keepdim=True) - self.network.tie_margin
        return is_best.float().argmax(-1)


def timing_log_probs(move_logits: Tensor, may_move: Tensor) -> Tensor:
    """`MoveDistribution.timing`, for positions in which an attack is legal."""
    move_logits = move_logits.masked_fill(~may_move, IMPOSSIBLE)
    return pad(move_logits, (1, 0)).log_softmax(1)  # The logit of attacking is 0.


def _pick(values: Tensor, indices: Tensor) -> Tensor:
    """One entry from each row."""
    return values.gather(1, indices[:, None])[:, 0]


def entropy(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(1)


def sample(log_probs: Tensor, draws: Tensor) -> Tensor:
    """An index for each row, by the inverse CDF. It never picks an entry of probability 0."""
    cumulative = log_probs.exp().cumsum(1)
    targets = (1 - draws[:, None]).clamp(min=1e-9) * cumulative[:, -1:]
    return (cumulative < targets).sum(1)
