"""An agent's seat at a batch of games: which object is asked about each game."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.actions import encode_action
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import placing_seed
from salvo_gym.engine.view import View, Views
from salvo_gym.players.agent import Agent, choose_actions, is_plain, learns
from salvo_gym.players.copies import GameInProgress, is_cheap_to_copy
from salvo_gym.players.mix import OpponentMix
from salvo_gym.players.placing import choose_fleets
from salvo_gym.players.scripted.agent import is_compiled


class Seat:
    """Asks an agent for its moves and fleets.

    In each method, `indices` name each view's game in the batch, and `overlaps` tells whether the
    agent has other games in progress.
    """

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self.agent = agent
        members = _members_to_seat(agent, rules)
        self._members = [Seat(member, rules) for member in members]
        self._is_plain = is_plain(agent)
        self._games: dict[int, GameInProgress] = {}

    def actions(
        self, views: Views, indices: NDArray[np.int64], *, overlaps: bool
    ) -> NDArray[np.int64]:
        if self._is_plain:
            actions = np.empty(len(views), np.int64)
            each_view = [View(views)] if len(views) == 1 else views  # A lone view needs no copy.
            for row, view in enumerate(each_view):
                agent = self._agent_of(int(indices[row]), overlaps)
                actions[row] = encode_action(views.rules, agent.act(view))
            return actions
        if self._members:
            actions = np.empty(len(views), np.int64)
            for member, rows in self._members_of(views):
                actions[rows] = member.actions(views.select(rows), indices[rows], overlaps=overlaps)
            return actions
        if learns(self.agent):
            for index in indices.tolist():
                self._agent_of(index, overlaps)  # It refuses a game that another has interrupted.
        return choose_actions(self.agent, views)

    def fleets(
        self, views: Views, indices: NDArray[np.int64], seeds: NDArray[np.uint64], *, overlaps: bool
    ) -> list[Fleet | None]:
        """Its fleet in the game of each seed, or `None` where it doesn't choose one."""
        if self._members:
            by_row: dict[int, Fleet | None] = {}
            for member, rows in self._members_of(views):
                own = views.select(rows)
                chosen = member.fleets(own, indices[rows], seeds[rows], overlaps=overlaps)
                by_row.update(zip(rows.tolist(), chosen, strict=True))
            return [by_row[row] for row in range(len(views))]
        player = views.player
        placing_seeds = [placing_seed(seed, player) for seed in seeds.tolist()]
        if not self._is_plain:
            return choose_fleets(self.agent, views.rules, placing_seeds)
        fleets: list[Fleet | None] = []
        for index, seed in zip(indices.tolist(), placing_seeds, strict=True):
            fleets += choose_fleets(self._agent_of(index, overlaps), views.rules, [seed])
        return fleets

    def leave(self, indices: NDArray[np.int64] | None = None) -> None:
        """Forget those games, or all of them, because they are over or are dealt anew."""
        for member in self._members:
            member.leave(indices)
        if indices is None:
            self._games.clear()
        elif self._games:
            for index in indices.tolist():
                self._games.pop(index, None)

    def agents(self) -> list[Agent]:
        """The agent, or the members of a mix."""
        return [agent for member in self._members for agent in member.agents()] or [self.agent]

    def _agent_of(self, index: int, overlaps: bool) -> Agent:
        if index not in self._games:
            self._games[index] = GameInProgress(self.agent, overlaps=overlaps)
        return self._games[index].agent

    def _members_of(self, views: Views) -> Iterator[tuple["Seat", NDArray[np.int64]]]:
        """Each member of a mix that plays in those games, and its rows of `views`."""
        assert isinstance(self.agent, OpponentMix)
        for number, rows in self.agent.split(views):
            yield self._members[number], rows


def _members_to_seat(agent: Agent, rules: Rules) -> list[Agent]:
    """A mix's members, which get a seat each. A subclass that moves in its own way keeps them."""
    if not isinstance(agent, OpponentMix) or is_plain(agent) or learns(agent):
        return []
    if type(agent).act_batch is not OpponentMix.act_batch:
        return []
    return agent.members_under(rules)


def play_in_turn(seats: Iterable[Seat]) -> bool:
    """Whether these seats should finish each game before they begin the next.

    Plain agents do, unless they are cheap to copy and a network would lose its batches.
    """
    agents = [agent for seat in seats for agent in seat.agents()]
    if any(map(learns, agents)):
        return True
    plain = list(filter(is_plain, agents))
    needs_batches = any(not is_plain(agent) and not is_compiled(agent) for agent in agents)
    return bool(plain) and not (needs_batches and all(map(is_cheap_to_copy, plain)))
