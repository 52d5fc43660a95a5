"""What an agent is, and how the package calls one."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.actions import Move, check_actions, decode_action, encode_action, is_allowed
from salvo_gym.engine.view import View, Views


@runtime_checkable
class Agent(Protocol):
    """A player. With only `act`, it follows one game from start to end, and may keep notes on it.

    Where such an agent has to play several games at once, each game has a copy of it.

    These methods are optional, and are used where an agent has them:

    - `act_batch(views)`: see `BatchAgent`.
    - `check_rules(rules)`: raise `ValueError` for rules that it can't play.
    - `place_fleet(rules, seed) -> Fleet`: choose its own fleet instead of the seeded one.
    - `place_fleets(rules, seeds)`: the same for several games at once.
    - `start_match(rules)`, `end_game(view)` and `end_match()`: learn over a match. An agent with
      `end_game` plays its games one after another, and is shown its last view of each.
    - `action_probabilities(views)`: the chance that it makes each action, for each view.
    - `heat_map(view)`: a `(rows, cols)` array in [0, 1] of where it expects ships.
    - `win_chance(view) -> float`: its estimate of winning.
    """

    def act(self, view: View) -> Move | int:
        """The move to make. Draw any randomness from `view.seed`, so that games reproduce."""


@runtime_checkable
class BatchAgent(Agent, Protocol):
    """An agent that is asked about many games at once, so it must act on the views alone."""

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        """One action for each view."""


class ActsInBatches:
    """A `BatchAgent` for which one view is a batch of one."""

    def act(self, view: View) -> int:
        return int(self.act_batch(view.as_batch())[0])

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        raise NotImplementedError


@dataclass(frozen=True)
class ReplyCounts:
    """What a language model was asked, and how often it erred.

    Attributes:
        model: Its name, if the agent was given one.
        retry_limit: How often it may be asked again for one move.
        calls: The replies that were read. Those from a transcript count too.
        retries: The calls that followed a mistake in the same move.
        unreadable_replies: Replies with no move, whether or not a retry put that right.
        illegal_moves: Replies with an illegal move, likewise.
    """

    model: str | None = None
    retry_limit: int = 0
    calls: int = 0
    retries: int = 0
    unreadable_replies: int = 0
    illegal_moves: int = 0

    def __add__(self, other: "ReplyCounts") -> "ReplyCounts":
        return ReplyCounts(
            model=self.model or other.model,
            retry_limit=max(self.retry_limit, other.retry_limit),
            calls=self.calls + other.calls,
            retries=self.retries + other.retries,
            unreadable_replies=self.unreadable_replies + other.unreadable_replies,
            illegal_moves=self.illegal_moves + other.illegal_moves,
        )


def take_reply_counts(agent: object, player: int) -> ReplyCounts:
    """An agent's counts in one seat since they were last taken. Most agents have none."""
    return call_hook(agent, "take_reply_counts", player) or ReplyCounts()


def choose_actions(agent: Agent, views: Views) -> NDArray[np.int64]:
    """An agent's actions, checked against the action space."""
    if prefers_batches(agent, "act", "act_batch"):
        actions = agent.act_batch(views)  # type: ignore[attr-defined]
        return check_actions(actions, len(views), views.rules.action_count)
    return np.array([encode_action(views.rules, agent.act(view)) for view in views], np.int64)


def suggested_move(agent: Agent, view: View) -> Move:
    """An agent's move for a person to make, or a `ValueError` if it is illegal or a pass."""
    action = encode_action(view.rules, agent.act(view))
    if not is_allowed(view.action_mask, action):
        raise ValueError("The agent has no move to suggest: the one that it gave is illegal here.")
    return decode_action(view.rules, action)


def checked_probabilities(agent: Agent, views: Views) -> NDArray[np.float64]:
    """An agent's `action_probabilities`, of shape `(views, actions)`. Each row sums to 1."""
    chances = np.asarray(agent.action_probabilities(views), np.float64)  # type: ignore[attr-defined]
    if chances.shape != views.action_masks.shape:
        raise ValueError(
            f"action_probabilities must give the shape {views.action_masks.shape}, not "
            f"{chances.shape}. An agent that was made for hide-and-seek needs placement=True."
        )
    legal = chances * views.action_masks
    totals = legal.sum(axis=1, keepdims=True)
    if not (chances >= 0).all() or not np.allclose(totals, 1, atol=1e-4):
        raise ValueError(
            "action_probabilities must be at least 0, and sum to 1 over legal actions."
        )
    return np.asarray(legal / totals)


def call_hook(agent: object, name: str, *arguments: Any) -> Any:
    """Call one of the protocol's optional methods. Without it, the result is `None`."""
    hook = getattr(agent, name, None)
    return None if hook is None else hook(*arguments)


def learns(agent: object) -> bool:
    """Whether an agent carries something from game to game, and so must play them in turn."""
    return hasattr(agent, "end_game")


def is_plain(agent: object) -> bool:
    """Whether it is asked by `act` alone, and doesn't learn from game to game."""
    return not learns(agent) and not prefers_batches(agent, "act", "act_batch")


def prefers_batches(agent: object, single: str, batch: str) -> bool:
    """Whether to call the method named `batch`, and not the one named `single`.

    The most derived class that defines either decides. So a subclass that overrides only `act` is
    asked by that, and not by the `act_batch` that it inherits.
    """
    for owner in (agent, *type(agent).__mro__):
        defined = getattr(owner, "__dict__", {})
        if batch in defined or single in defined:
            return batch in defined
    return hasattr(agent, batch)
