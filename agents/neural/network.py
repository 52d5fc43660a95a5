"""What every network gives. It sees the observation and the mask, and nothing else.

A move is chosen in two steps: a shot, a ping or a ship; then, for a ship, where to put it.
"""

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

    attacks: Tensor  # The logits of each shot, then each ping.
    move_logits: Tensor  # For each ship, the logit of moving it. That of attacking instead is 0.
    belief: Tensor  # For each cell, the logit of a ship lying there.
    features: tuple[Tensor, ...]  # What the critic reads.


class Values(NamedTuple):
    game: Tensor  # The return of a reward for the game as a whole.
    win_logit: Tensor
    races: Tensor | None  # The returns of the attack and of the defence, as two columns.


class Destinations(NamedTuple):
    """For one ship in each position, over its "H" and then its "V" placements."""

    log_probs: Tensor
    turns: Tensor  # How much longer than the average one it would stay unseen.


class Network(nn.Module, ABC):
    hiding_sharpness: Tensor
    # A greedy move is the first whose logit is this near the best.
    tie_margin: ClassVar[float] = 0.0

    def __init__(self, rules: Rules, shape: NetworkShape) -> None:
        super().__init__()
        self.rules, self.shape = rules, shape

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
        """A learned preference on top of the forecast, so that a better forecast hides better."""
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
    return np.array_split(rows, -(-len(rows) * rules.cells // _CHUNK)) if len(rows) else []


def distinct_rows(*flags: Tensor) -> tuple[Tensor, Tensor]:
    """For batches of 0s and 1s: one row of each distinct kind, and each row's index among those."""
    bits = [np.packbits(each.flatten(1).cpu().numpy() != 0, axis=1) for each in flags]
    keys = np.concatenate(bits, axis=1)
    as_bytes = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}")[:, 0]
    _, rows, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
    device = flags[0].device
    return torch.as_tensor(rows, device=device), torch.as_tensor(copies, device=device)


def is_exporting() -> bool:
    """An exported graph can't branch on its input."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()  # type: ignore[attr-defined, no-untyped-call]


def centred(values: Tensor, allowed: Tensor) -> Tensor:
    """Each row less its mean over the allowed entries."""
    return values - (values * allowed).sum(1, keepdim=True) / allowed.sum(1, keepdim=True).clamp(1)


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )
