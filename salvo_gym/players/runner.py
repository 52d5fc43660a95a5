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
from salvo_gym.players.registry import AgentSource, make_agent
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
        self._placers = [
            player for player, agent in self._seated.items() if places_fleets(agent, rules)
        ]
        self._fouls = fouls
        self._on_moves = on_moves
        self._around_calls = around_calls
        self._walkover: Forfeit | None = None  # A foul in `start_match`, which loses every game.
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
        fixed = dict(zip(rows, openings, strict=True)) if openings else {}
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
                games.arrange(index, (fleet, None) if player == 0 else (None, fleet))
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
                self._play(games, alone, self._overlaps(games_at_once=1))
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
                _, forfeit = self._try(player, call_hook, agent, "end_game", view)
                if forfeit:
                    self._forfeit(games, index, forfeit)

    def _play(self, games: Games, rows: NDArray[np.int64], overlaps: bool) -> None:
        self._follow(games)
        # Unless its moves are watched, a compiled agent makes them natively, which is quicker.
        asked = [
            player
            for player, agent in self._seated.items()
            if self._on_moves or not is_compiled(agent)
        ]
        has_moved = True
        while has_moved:
            if len(asked) < len(self._seated):
                self.compiled.play(games, rows)
            has_moved = self._move_each(games, rows, asked, overlaps)
        is_over = games.players[rows] < 0
        self._leave(rows[is_over])

    def _move_each(
        self, games: Games, rows: NDArray[np.int64], players: Iterable[int], overlaps: bool
    ) -> bool:
        has_moved = False
        for player in players:
            due = rows[games.players[rows] == player]
            if len(due):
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
        """Whether one agent object has to follow several games, or both seats of one."""
        return games_at_once > 1 or self._has_both_seats

    def _follow(self, games: Games) -> None:
        """The seats know games by their indices, so they forget them when the batch changes."""
        if games is not self._games:
            self._leave()
            self._games = games

    def _leave(self, indices: NDArray[np.int64] | None = None) -> None:
        for seat in self._seats.values():
            seat.leave(indices)

    def _forfeit(self, games: Games, index: int, forfeit: Forfeit) -> None:
        first_foul = self.forfeits.setdefault(index, forfeit)
        games.forfeit(index, first_foul.player)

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


def play_out(games: Games, sources: Sequence[AgentSource]) -> None:
    """`Games.play_out`: agents finish games that somebody else began."""
    is_alone = games.solo and not games.hide_and_seek
    if is_alone and len(sources) != 1:
        raise ValueError(f"play_out takes one agent in solo play, not {len(sources)}.")
    if not is_alone and len(sources) != 2:
        raise ValueError(f"play_out takes an agent for each of the two seats, not {len(sources)}.")

    agents: list[Agent | None] = [None, None]
    # Only the agents that are loaded here get a match's hooks, since the caller can't reach them.
    loaded: list[Agent | None] = [None, None]
    for player, source in enumerate(sources):
        agents[player] = make_agent(source, games.rules)
        if agents[player] is not source:
            loaded[player] = agents[player]

    runner = Runner(games.rules, (agents[0], agents[1]))
    with Runner(games.rules, (loaded[0], loaded[1])) as match:
        if games.rules.placement:  # A player who hasn't begun to place may give a whole fleet.
            for player in range(2):
                first_ships = games.views(player).placements[:, 0]
                unplaced = np.flatnonzero(first_ships < 0)
                runner.ask_for_fleets(games, unplaced.tolist(), player)
        live = np.flatnonzero(games.players >= 0)
        batches = list(live[:, None]) if runner.plays_in_turn else [live]
        for indices in batches:
            runner.play(games, indices)
            match.close(games, indices)
