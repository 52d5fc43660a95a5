"""An opponent that is a different agent from one game to the next."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import derive_seeds
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import ActsInBatches, Agent, call_hook, choose_actions, learns
from salvo_gym.players.registry import AgentSource, make_agent


class OpponentMix(ActsInBatches):
    """Plays each game as one of several agents, which the game's seed chooses.

    A member that places its own fleet does so in its games.

    Args:
        agents: Agents or their names. Names are looked up once the rules are known.
        weights: How often each plays, in any unit. The default is equally often.
    """

    def __init__(self, agents: Sequence[AgentSource], weights: ArrayLike | None = None) -> None:
        if not isinstance(agents, list | tuple) or not agents:
            raise ValueError(f"A mix needs a list of agents or their names, not {agents!r}.")
        self.agents = tuple(agents)
        self._bounds = _upper_bounds(weights, len(agents))
        self._members: dict[Rules, list[Agent]] = {}
        self.depth = _depth_over(agents)

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each member's chance of playing a game."""
        return np.diff(self._bounds, prepend=0)

    def members_of(self, streams: ArrayLike) -> NDArray[np.int64]:
        """The index in `agents` of who plays, for each of the `stream`s of this seat's views."""
        keys = derive_seeds(streams, self.depth)
        draws: NDArray[np.float64] = (keys >> np.uint64(11)) / 2**53  # Uniform in [0, 1).
        return np.searchsorted(self._bounds, draws, side="right")

    def split(self, views: Views) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """For each member that plays in those games: its index, and its rows of `views`."""
        playing = self.members_of(views.streams)
        for number in np.unique(playing).tolist():
            yield number, np.flatnonzero(playing == number)

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        members = self.members_under(views.rules)
        actions = np.empty(len(views), np.int64)
        for number, rows in self.split(views):
            actions[rows] = choose_actions(members[number], views.select(rows))
        return actions

    def check_rules(self, rules: Rules) -> None:
        self.members_under(rules)

    def start_match(self, rules: Rules) -> None:
        for member in self.members_under(rules):
            call_hook(member, "start_match", rules)

    def end_match(self) -> None:
        for members in self._members.values():
            for member in members:
                call_hook(member, "end_match")

    def members_under(self, rules: Rules) -> list[Agent]:
        if rules not in self._members:
            members = [make_agent(agent, rules) for agent in self.agents]
            for agent, member in zip(self.agents, members, strict=True):
                if learns(member):
                    raise ValueError(f"{agent!r} follows one game at a time, so it can't be mixed.")
            self._members[rules] = members
            self.depth = _depth_over(members)  # A name may have stood for a mix.
        return self._members[rules]


def _depth_over(members: Sequence[object]) -> int:
    """A mix within a mix sees the same stream, so each depth has a key of its own to draw by."""
    inner_depths = [member.depth for member in members if isinstance(member, OpponentMix)]
    return 1 + max(inner_depths, default=0)


def _upper_bounds(weights: ArrayLike | None, count: int) -> NDArray[np.float64]:
    """Where each member's share of [0, 1) ends."""
    shares = np.ones(count) if weights is None else np.asarray(weights)
    is_numeric = shares.shape == (count,) and shares.dtype.kind in "iuf"
    if not is_numeric or (shares < 0).any() or not 0 < shares.sum() < np.inf:
        raise ValueError(
            f"weights must be {count} numbers, none negative and not all 0, not {weights!r}."
        )
    totals = np.cumsum(shares, dtype=np.float64)
    return np.asarray(totals / totals[-1])
