"""The one runner: it seats agents at `Games`, and sees to hooks, placing and forfeits."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.errors import as_indices
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.games import HIDER, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent, call_hook, learns
from salvo_gym.players.placing import places_fleets
from salvo_gym.players.scripted.agent import is_compiled
from salvo_gym.players.scripted.seats import CompiledSeats
from salvo_gym.players.seat import Seat, play_in_turn
from salvo_gym.tracebacks import locating_errors, reason_of

Result = TypeVar("Result")
OnMoves: TypeAlias = Callable[[Games, NDArray[np.int64], Views, NDArray[np.int64]], object]
AroundCalls: TypeAlias = Callable[[int], AbstractContextManager[object]]


@dataclass(frozen=True)
class Forfeit:
    """A game lost by a foul, such as an exception or running out of time."""

    player: int
    reason: str


@dataclass(frozen=True)
class Opening:
    """What is fixed about a game's start. `None` leaves it to the players, or to the seed."""

    fleets: tuple[Fleet | None, Fleet | None] = (None, None)
    first: int | None = None


class Runner:
    """A match between the agents in two seats. As a context manager, it starts and ends it.

    Args:
        rules: Those of the games that it will be given.
        agents: Players 0 and 1. `None` leaves a seat to the caller, or empty in solo play.
        fouls: The exceptions by which an agent forfeits a game. Any other is raised.
        on_moves: Called just before an agent's moves are made, with the games, the indices of
            those that it moves in, its views of them, and its actions. `views.player` is its seat.
        around_calls: Gives, for a player, the context in which each call to its agent is made.

    Attributes:
        forfeits: By the game's index. The caller clears them when it goes on to other games.
    """

    def __init__(
        self,
        rules: Rules,
        agents: tuple[Agent | None, Agent | None],
        fouls: tuple[type[BaseException], ...] = (),
        on_moves: OnMoves | None = None,
        around_calls: AroundCalls = nullcontext,
    ) -> None:
        self.rules = rules
        self.forfeits: dict[int, Forfeit] = {}
        self.compiled = CompiledSeats(agents)
        self._seated = {player: agent for player, agent in enumerate(agents) if agent is not None}
        self._seats = {player: Seat(agent, rules) for player, agent in self._seated.items()}
        self._has_both_seats = agents[0] is agents[1]
        self._games: Games | None = None
        self._placers = [p for p, agent in self._seated.items() if places_fleets(agent, rules)]
        self._fouls = fouls
        self._on_moves = on_moves
        self._around_calls = around_calls
        self._walkover: Forfeit | None = None
        self.is_compiled = not self._placers and all(map(is_compiled, self._seated.values()))

    @cached_property
    def plays_in_turn(self) -> bool:
        """Whether each game should be finished before the next is opened."""
        return play_in_turn(self._seats.values())

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.callback(self.end_match)
            self.start_match()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.end_match()

    def start_match(self) -> None:
        """A foul here forfeits every game."""
        for player, agent in self._seated.items():
            _, forfeit = self._try(player, call_hook, agent, "start_match", self.rules)
            self._walkover = self._walkover or forfeit

    def end_match(self) -> None:
        self._leave()
        for player, agent in self._seated.items():
            self._try(player, call_hook, agent, "end_match")

    def open(
        self,
        games: Games,
        indices: Any = None,
        openings: Sequence[Opening] = (),
    ) -> None:
        """Set up newly dealt games, each by its opening if there are any.

        An agent that is given no fleet may choose one.
        """
        dealt = as_indices(indices, len(games))
        self._leave(dealt)
        rows = dealt.tolist()
        if self._walkover:
            for index in rows:
                self._forfeit(games, index, self._walkover)
            return
        fixed = dict(zip(rows, openings, strict=bool(openings)))
        for index, opening in fixed.items():
            if any(part is not None for part in (*opening.fleets, opening.first)):
                games.arrange(index, opening.fleets, opening.first)
        for player in self._placers:
            free = [index for index in rows if fixed.get(index, Opening()).fleets[player] is None]
            self.ask_for_fleets(games, free, player)

    def ask_for_fleets(self, games: Games, indices: list[int], player: int) -> None:
        """Give a player the fleets that it chooses, in games whose turns haven't begun."""
        indices = [index for index in indices if index not in self.forfeits]
        may_place = player == HIDER if games.hide_and_seek else not games.solo
        if player not in self._placers or not may_place or not indices:
            return
        self._follow(games)
        ask = partial(self._seats[player].fleets, overlaps=self._overlaps(len(games)))
        views = games.views(player, indices)
        fleets, forfeit = self._try(player, ask, views, np.array(indices), games.seeds[indices])
        if fleets is not None:
            for index, fleet in zip(indices, fleets, strict=True):
                games.arrange(index, (None, fleet) if player else (fleet, None))
        elif len(indices) > 1:  # Find the games at fault, and spare the others.
            for index in indices:
                self.ask_for_fleets(games, [index], player)
        elif forfeit:
            self._forfeit(games, indices[0], forfeit)

    def play(self, games: Games, indices: Any = None) -> None:
        """Let the agents move until each game is over, or waits for the caller."""
        rows = as_indices(indices, len(games))
        if self.is_compiled and not self._on_moves:
            self.compiled.play(games, rows)
            return
        waits_for_caller = len(self._seated) == 1 and not games.solo
        if not waits_for_caller and self.plays_in_turn:
            for alone in rows[:, None]:
                self._play(games, alone, self._overlaps(1))
        else:
            self._play(games, rows, self._overlaps(len(games)))

    def move(self, games: Games, indices: Any = None) -> bool:
        """Let each agent make one move wherever it is to, and tell whether any did."""
        self._follow(games)
        rows = as_indices(indices, len(games))
        return self._move_each(games, rows, self._seated, self._overlaps(len(games)))

    def close(self, games: Games, indices: Any = None) -> None:
        """Show the agents that learn their last views of games that have just ended."""
        for player, agent in self._seated.items():
            if not learns(agent) or self._walkover:
                continue
            rows = as_indices(indices, len(games))
            for index, view in zip(rows.tolist(), games.views(player, rows), strict=True):
                if forfeit := self._try(player, call_hook, agent, "end_game", view)[1]:
                    self._forfeit(games, index, forfeit)

    def _play(self, games: Games, rows: NDArray[np.int64], overlaps: bool) -> None:
        self._follow(games)
        # Unless its moves are watched, a compiled agent makes them natively, which is quicker.
        asked = [p for p, agent in self._seated.items() if self._on_moves or not is_compiled(agent)]
        has_moved = True
        while has_moved:
            if len(asked) < len(self._seated):
                self.compiled.play(games, rows)
            has_moved = self._move_each(games, rows, asked, overlaps)
        self._leave(rows[games.players[rows] < 0])

    def _move_each(
        self, games: Games, rows: NDArray[np.int64], players: Iterable[int], overlaps: bool
    ) -> bool:
        has_moved = False
        for player in players:
            if len(due := rows[games.players[rows] == player]):
                self._move(games, due, player, overlaps)
                has_moved = True
        return has_moved

    def _move(self, games: Games, due: NDArray[np.int64], player: int, overlaps: bool) -> None:
        views = games.views(player, due)
        ask = partial(self._seats[player].actions, overlaps=overlaps)
        actions, forfeit = self._try(player, ask, views, due)
        if actions is not None:
            if self._on_moves:
                self._on_moves(games, due, views, actions)
            games.step(actions, due)
        elif len(due) > 1:  # Find the games at fault, and spare the others.
            for alone in due[:, None]:
                self._move(games, alone, player, overlaps)
        elif forfeit:
            self._forfeit(games, int(due[0]), forfeit)

    def _overlaps(self, games_at_once: int) -> bool:
        return games_at_once > 1 or self._has_both_seats

    def _follow(self, games: Games) -> None:
        """The seats know games by their indices, which mean others in another batch."""
        if games is not self._games:
            self._leave()
            self._games = games

    def _leave(self, indices: NDArray[np.int64] | None = None) -> None:
        for seat in self._seats.values():
            seat.leave(indices)

    def _forfeit(self, games: Games, index: int, forfeit: Forfeit) -> None:
        games.forfeit(index, self.forfeits.setdefault(index, forfeit).player)

    def _try(
        self, player: int, function: Callable[..., Result], *arguments: Any
    ) -> tuple[Result | None, Forfeit | None]:
        """Make a call to that player's agent, and give its result or else the foul."""
        with locating_errors():
            try:
                with self._around_calls(player):
                    return function(*arguments), None
            except self._fouls as error:
                return None, Forfeit(player, reason_of(error))
