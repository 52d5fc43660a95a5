"""Agents that sample their moves from chances, such as those of a plain function."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import ActsInBatches, checked_probabilities

# From a batch of inputs, and then its action masks, to the chance of each action.
Policy: TypeAlias = Callable[..., ArrayLike]

# The members of `Views` that a policy may read. None of them holds a seed.
OBSERVATIONS = "observations"
INPUTS = (OBSERVATIONS, "information_state_tensors", "history")

_DECIDING_METHODS = ("act", "act_batch", "action_probabilities")


class SamplingAgent(ActsInBatches):
    """Draws each move from its `action_probabilities`, by the view's seed."""

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        return sample(checked_probabilities(self, views), views.seeds)

    def action_probabilities(self, views: Views) -> NDArray[Any]:
        raise NotImplementedError


class PolicyAgent(SamplingAgent):
    """An agent that samples from `policy(observations, masks)`.

    Args:
        policy: It gets NumPy arrays with a row for each view, and returns the chance of each
            action, in the masks' shape. A row's chances must depend on that row alone.
        inputs: What it gets before the masks: one of the names `"observations"`,
            `"information_state_tensors"` and `"history"`, which are members of `Views`, or several.
    """

    def __init__(self, policy: Policy, inputs: str | Sequence[str] = OBSERVATIONS) -> None:
        if not callable(policy):
            raise ValueError(f"A policy is a function of inputs and masks, not {policy!r:.80}.")
        self._policy = policy
        self._inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        for name in self._inputs:
            if name not in INPUTS:
                raise unknown("input", name, INPUTS)

    @property
    def policy_inputs(self) -> tuple[str, ...]:
        return self._inputs

    def action_probabilities(self, views: Views) -> NDArray[np.float64]:
        inputs = [getattr(views, name) for name in self._inputs]
        # A copy, since the caller checks the chances against the masks.
        return np.asarray(self._policy(*inputs, views.action_masks.copy()), np.float64)


def uniform_policy(_observations: NDArray[np.uint8], masks: NDArray[np.bool_]) -> ArrayLike:
    """Every legal action is as likely as any other."""
    return np.asarray(masks / masks.sum(axis=1, keepdims=True))


def declared_inputs(agent: Any) -> tuple[str, ...] | None:
    """What an agent's chances depend on, if it is built so that it moves by them. Else `None`.

    Such a class has `policy_inputs`. That doesn't hold for a subclass, or an object, that has
    replaced one of the methods by which it moves.
    """
    for owner in (agent, *type(agent).__mro__):
        defined = getattr(owner, "__dict__", {})
        if "policy_inputs" in defined:
            return tuple(agent.policy_inputs)
        if any(name in defined for name in _DECIDING_METHODS):
            break
    return None


def sample(chances: NDArray[np.float64], seeds: NDArray[np.uint64]) -> NDArray[np.int64]:
    """An index from each row of chances. One whose chance is 0 is never drawn."""
    cumulative = chances.cumsum(axis=1)
    draws = (seeds >> np.uint64(32)) / 2**32  # Uniform in [0, 1).
    targets = draws[:, None] * cumulative[:, -1:]
    return np.asarray((cumulative > targets).argmax(axis=1))
