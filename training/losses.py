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

History = dict[str, list[float]]  # For each loss, its value at each step.


class Term(NamedTuple):
    weight: float  # 0 for one that is only logged.
    loss: Tensor


def minibatches(steps: int, size: int, epochs: int) -> Iterator[Tensor]:
    """The rows of each, drawn anew for each epoch. None is smaller than `size`, or than all."""
    for _ in range(epochs):
        yield from torch.randperm(steps).tensor_split(max(steps // size, 1))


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
    if not torch.nn.utils.clip_grad_norm_(weights, max_norm).isfinite():
        raise ValueError("Training diverged: a loss is not finite. Lower the learning rate.")


def policy_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's clipped objective, with a column for each decision of a move."""
    ratios = log_ratios.exp()
    gains = torch.min(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
    return -gains.sum(1).mean()


def uniform_losses(log_probs: Tensor, allowed: Tensor) -> Tensor:
    """Cross-entropy from uniform play. Unlike entropy, it revives a move whose chance is 0."""
    return -(log_probs * allowed).sum(1) / allowed.sum(1)


def value_loss(values: Tensor, returns: Tensor, weights: Tensor) -> Tensor:
    """Weighted, since the steps that were dropped are those in which the learner didn't dodge."""
    return (mse_loss(values, returns, reduction="none").mean(1) * weights).sum() / weights.sum()


def belief_loss(belief: Tensor, ships: Tensor, unfired: Tensor) -> Tensor:
    """Cross-entropy on whether each unfired cell holds a ship."""
    surprise = binary_cross_entropy_with_logits(belief, ships.float(), reduction="none")
    return (surprise * unfired).sum() / unfired.sum().clamp(min=1)


def hiding_loss(found: Destinations, turns: Tensor, allowed: Tensor) -> Tensor:
    """The squared error in how much longer than the average each destination stays unseen."""
    return ((found.turns - centred(turns, allowed)).square() * allowed).sum() / allowed.sum()


def imitation_loss(moves: MoveDistribution, teacher: Tensor, *, with_destinations: bool) -> Tensor:
    """Cross-entropy from the teacher's chances: their KL divergence, and a constant."""
    planes = moves.network.rules.actions
    places = planes.destinations(teacher).flatten(2)
    first_step = torch.cat([teacher[:, : planes.attacks], places.sum(2)], 1)
    loss: Tensor = -(first_step * moves.choices).sum()
    rows, ships = (places.sum(2) > 0.01).nonzero().unbind(1)  # Rarer moves aren't worth the time.
    if with_destinations and len(rows):
        loss = loss - (places[rows, ships] * moves.destinations(rows, ships).log_probs).sum()
    return loss / len(teacher)
