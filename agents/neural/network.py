"""What every network gives. It sees the observation and the mask, and nothing else.

A move is chosen in two steps: a shot, a ping or a ship; then, for a ship, where to put it.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.shapes import NetworkShape
from salvo_gym.engine.rules import Rules

# The logit of what the rules forbid. It is finite, so that no softmax gives NaN.
IMPOSSIBLE = -1e9
# Keeps a new policy from spending its one reposition on the first few turns.
RELUCTANCE_TO_MOVE = 5.0
# In cells. Larger batches fall out of the processor's cache, and run slower.
_CHUNK = 25_600

# Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise it maps
# fresh pages for every large tensor, and the page faults can double the time of a forward pass.
torch.empty(31 * 2**20, dtype=torch.uint8)


class Outputs(NamedTuple):
    """The first step of a move, for a batch of positions. Logits are not yet masked."""

    attacks: Tensor  # (batch, attacks): the logits of each shot, then each ping.
    move_logits: Tensor  # (batch, movable ships): of moving each. That of attacking instead is 0.
    belief: Tensor  # (batch, cells): the logit of a ship lying there.
    features: tuple[Tensor, ...]  # What the critic reads, each (batch, features).


class Values(NamedTuple):
    """The critic's estimates. A race is one player's search for the other's fleet."""

    game: Tensor  # (batch,): the return of a reward for the game as a whole.
    win_logit: Tensor  # (batch,)
    races: Tensor | None  # (batch, 2): the returns of the attack and of the defence, in turns.


class Destinations(NamedTuple):
    """For one ship in each position. Each is `(batch, destinations)`: "H" first, and then "V"."""

    log_probs: Tensor
    turns: Tensor  # How much longer than in the average destination the ship would stay unseen.


class Network(nn.Module, ABC):
    """Its methods take `observations` of shape `(batch, channels, rows, cols)`."""

    hiding_sharpness: Tensor  # A destination's logit gains this much for each turn of the forecast.
    # A greedy move is the first whose logit is this near the best.
    tie_margin: ClassVar[float] = 0.0

    def __init__(self, rules: Rules, shape: NetworkShape) -> None:
        super().__init__()
        self.rules = rules
        self.shape = shape

    @property
    def movable_ships(self) -> int:
        return len(self.rules.fleet) if self.rules.reposition or self.rules.placement else 0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def forward(self, observations: Tensor) -> Outputs: ...

    @abstractmethod
    def values(self, outputs: Outputs) -> Values:
        """The critic runs apart, since a move doesn't need it."""

    @abstractmethod
    def for_rules(self, rules: Rules) -> "Network":
        """A network with these same weights that plays `rules`, or a `ValueError`."""

    def destinations(self, observations: Tensor, ships: Tensor, allowed: Tensor) -> Destinations:
        """The second step of a move: where to put the ship.

        A logit is a learned preference plus the forecast of the turns unseen, so the policy
        improves whenever the forecast does.

        Args:
            observations: The positions.
            ships: `(batch,)`: the ship that each position places or moves.
            allowed: `(batch, destinations)`: the mask of that ship's actions.
        """
        turns, preference = self._score_destinations(observations, ships, allowed)
        turns = centred(turns, allowed)
        logits = self.hiding_sharpness * turns.detach() + preference
        return Destinations(logits.masked_fill(~allowed, IMPOSSIBLE).log_softmax(1), turns)

    @abstractmethod
    def _score_destinations(
        self, observations: Tensor, ships: Tensor, allowed: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For each destination, a forecast of the turns unseen, and a preference."""


def chunks_of(rows: NDArray[np.int64], rules: Rules) -> list[NDArray[np.int64]]:
    """Even parts, each of a size that a network runs quickly."""
    if not len(rows):
        return []
    return np.array_split(rows, math.ceil(len(rows) * rules.cells / _CHUNK))


def distinct_rows(*flags: Tensor) -> tuple[Tensor, Tensor]:
    """For batches of 0s and 1s: one row of each distinct kind, and each row's index among those."""
    bits = [np.packbits(each.flatten(1).cpu().numpy() != 0, axis=1) for each in flags]
    keys = np.concatenate(bits, axis=1)
    as_bytes = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}")[:, 0]
    _, rows, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
    device = flags[0].device
    return torch.as_tensor(rows, device=device), torch.as_tensor(copies, device=device)


def is_exporting() -> bool:
    """Whether a graph is being traced or exported, in which case it can't branch on its input."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()  # type: ignore[attr-defined, no-untyped-call]


def centred(values: Tensor, allowed: Tensor) -> Tensor:
    """Each row less its mean over the allowed entries."""
    total = (values * allowed).sum(1, keepdim=True)
    count = allowed.sum(1, keepdim=True).clamp(min=1)
    return values - total / count


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )
