"""The losses of training, and the step that descends them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import Destinations, centred

ADAM: dict[str, Any] = {"betas": (0.9, 0.99), "eps": 1e-8, "fused": True}
MAX_GRAD_NORM = 1.0
# The hider is slow, so it isn't run for a ship that the teacher is less likely than this to move.
_LEAST_IMITATED_CHANCE = 0.01

History = dict[str, list[float]]  # For each loss, its value at each step.


class Term(NamedTuple):
    """One loss of the weighted sum that an update descends."""

    weight: float  # 0 for one that is only logged.
    loss: Tensor


def minibatches(steps: int, size: int, epochs: int) -> Iterator[Tensor]:
    """The rows of each, shuffled for each epoch. Each has at least `size`, if there are so many."""
    count = max(steps // size, 1)
    for _ in range(epochs):
        yield from torch.randperm(steps).tensor_split(count)


def descend(
    optimizer: torch.optim.Optimizer,
    terms: dict[str, Term],
    history: History,
    max_grad_norm: float = MAX_GRAD_NORM,
) -> None:
    """Take one step on the weighted sum, and add each loss to `history`."""
    optimizer.zero_grad()
    backpropagate(terms, history)
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    clip_gradients(weights, max_grad_norm)
    optimizer.step()


def backpropagate(terms: dict[str, Term], history: History) -> None:
    weighted = [term.weight * term.loss for term in terms.values() if term.weight]
    if weighted:
        torch.autograd.backward(torch.stack(weighted).sum())
    for name, term in terms.items():
        history[name].append(term.loss.item())


def clip_gradients(weights: Iterable[Tensor], max_norm: float = MAX_GRAD_NORM) -> None:
    norm = torch.nn.utils.clip_grad_norm_(weights, max_norm)
    if not norm.isfinite():
        raise ValueError("Training diverged: a loss is not finite. Lower the learning rate.")


def policy_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's clipped objective. Both tensors are `(batch, decisions of a move)`."""
    ratios = log_ratios.exp()
    clipped_ratios = ratios.clamp(1 - clip, 1 + clip)
    gains = torch.min(ratios * advantages, clipped_ratios * advantages)
    return -gains.sum(1).mean()


def uniform_losses(log_probs: Tensor, allowed: Tensor) -> Tensor:
    """Each row's cross-entropy from uniform play. Both tensors are `(batch, actions)`.

    Unlike entropy's, its gradient doesn't vanish for a move whose chance is nearly 0.
    """
    return -(log_probs * allowed).sum(1) / allowed.sum(1)


def value_loss(values: Tensor, returns: Tensor, weights: Tensor) -> Tensor:
    """The critics' squared error, from `(batch, races)` values and returns.

    `weights` make up for the steps that the update dropped. None of those was a dodge, so without
    them the critics would see too many dodges.
    """
    errors = mse_loss(values, returns, reduction="none").mean(1)
    return (errors * weights).sum() / weights.sum()


def belief_loss(belief: Tensor, ships: Tensor, unfired: Tensor) -> Tensor:
    """Cross-entropy on whether each unfired cell holds a ship. All are `(batch, cells)`."""
    errors = binary_cross_entropy_with_logits(belief, ships.float(), reduction="none")
    return (errors * unfired).sum() / unfired.sum().clamp(min=1)


def hiding_loss(destinations: Destinations, turns: Tensor, allowed: Tensor) -> Tensor:
    """The squared error in how much longer than the average each destination stays unseen.

    `turns` and `allowed` are `(batch, destinations)`.
    """
    errors = (destinations.turns - centred(turns, allowed)).square()
    return (errors * allowed).sum() / allowed.sum()


def imitation_loss(moves: MoveDistribution, teacher: Tensor, *, with_destinations: bool) -> Tensor:
    """Cross-entropy from the teacher's chances, which are `(batch, actions)`."""
    planes = moves.network.rules.actions
    destination_chances = planes.destinations(teacher).flatten(2)  # (batch, ships, destinations)
    ship_chances = destination_chances.sum(2)

    # A move's first step is an attack or a ship, and its second is that ship's destination.
    first_step_chances = torch.cat([teacher[:, : planes.attacks], ship_chances], 1)
    loss: Tensor = -(first_step_chances * moves.choices).sum()
    rows, ships = (ship_chances > _LEAST_IMITATED_CHANCE).nonzero().unbind(1)
    if with_destinations and len(rows):
        log_probs = moves.destinations(rows, ships).log_probs
        loss = loss - (destination_chances[rows, ships] * log_probs).sum()
    return loss / len(teacher)
