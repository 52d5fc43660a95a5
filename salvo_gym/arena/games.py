"""The one loop in which the arena's games are played."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.records import Forfeit, Record
from salvo_gym.arena.referee import ANY_FAILURE, Clock, FoulError
from salvo_gym.engine.batch import Batch
from salvo_gym.engine.game import game_in
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.agent import Agent, BatchAgent, call_hook, choose_actions, learns, own_fleet

# A network's arithmetic can depend on what shares its batch, so the workers never change this.
CHUNK = 250


def chunks(numbers: range, size: int = CHUNK) -> Iterator[range]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))


def play_games(pairing: Pairing, numbers: range) -> Generator["Games", None, None]:
    """Play those games of a series as one match, a chunk at a time."""
    agents = pairing.load_agents()
    walkover = None
    try:
        for player, agent in enumerate(agents):
            try:
                with pairing.referee.watching():
                    call_hook(agent, "start_match", pairing.rules)
            except FoulError as foul:
                walkover = walkover or Forfeit(player, str(foul))
        for chunk in chunks(numbers, CHUNK if _can_batch(pairing, agents) else 1):
            games = Games(pairing, agents, chunk)
            if walkover:
                games.forfeits = dict.fromkeys(range(len(chunk)), walkover)
            else:
                games.play()
            yield games
    finally:
        for agent in agents:
            with suppress(FoulError), pairing.referee.watching():
                call_hook(agent, "end_match")


def _can_batch(pairing: Pairing, agents: Sequence[Agent]) -> bool:
    if pairing.referee.cpu_limit or any(map(learns, agents)):
        return False
    # Where an exception forfeits, it has to be clear which game it came from.
    return pairing.referee.fouls != ANY_FAILURE or all(isinstance(a, BatchAgent) for a in agents)


class Games:
    """Some games of a series, played side by side."""

    def __init__(self, pairing: Pairing, agents: Sequence[Agent], numbers: range) -> None:
        self.pairing = pairing
        self.forfeits: dict[int, Forfeit] = {}
        self.batch = Batch(pairing.rules, len(numbers), solo=pairing.solo)
        self._agents = agents
        self.numbers = numbers
        self._clocks = [Clock(agent, pairing.referee.cpu_limit) for agent in agents]
        self._seeds = game_seeds(
            pairing.seed, len(numbers), start=numbers.start, among=pairing.among
        )
        self.batch.start(np.arange(len(numbers)), self._seeds)
        if pairing.masks_reposition:
            self.batch.states["views"]["reposition_left"] = False
        self._opening = self.batch  # A copy takes its place before the first move.

    @property
    def winners(self) -> NDArray[np.int8]:
        winners = self.batch.winners.copy()
        for game, forfeit in self.forfeits.items():
            winners[game] = 1 - forfeit.player
        return winners

    def records(self) -> Iterator[Record]:
        for game in range(len(self.batch)):
            fleets = self._opening.fleet(game, 0), self._opening.fleet(game, 1)
            forfeit = self.forfeits.get(game)
            yield Record.of(game_in(self.batch, game), fleets, self.pairing.names, forfeit)

    def play(self) -> None:
        for game, seed in enumerate(self._seeds.tolist()):
            self._place_fleets(game, seed)
        self._opening = self.batch.copy()
        while len(self._due(0)) or len(self._due(1)):
            for player in range(len(self._agents)):
                if len(games := self._due(player)):
                    self._move(games, player)
        for player, agent in enumerate(self._agents):
            if learns(agent):
                self._call(0, player, call_hook, "end_game", self.batch.views([0], player)[0])

    def _place_fleets(self, game: int, seed: int) -> None:
        fleets = [None, self.pairing.enemy_fleet(self.numbers[game], seed)]
        for player, agent in enumerate(self._agents):
            if hasattr(agent, "place_fleet") and not self.pairing.solo and not fleets[player]:
                rules = self.pairing.rules
                fleets[player] = self._call(game, player, own_fleet, rules, seed, player)
        if any(fleets):
            self.batch.arrange(game, (fleets[0], fleets[1]))

    def _due(self, player: int) -> NDArray[np.int64]:
        """The games in which it is this player's move."""
        is_due = self.batch.players == player
        if self.forfeits:
            is_due[list(self.forfeits)] = False
        return np.flatnonzero(is_due)

    def _move(self, games: NDArray[np.int64], player: int) -> None:
        views = self.batch.views(games, player)
        actions = self._call(int(games[0]), player, choose_actions, views)
        if actions is not None:
            self.batch.play(games, actions)
        elif len(games) > 1:  # Find the games at fault, and spare the others.
            del self.forfeits[int(games[0])]
            for game in games:
                self._move(np.array([game]), player)

    def _call(self, game: int, player: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function(agent, *arguments)`. After a foul the result is `None`."""
        try:
            with self.pairing.referee.watching():
                return self._clocks[player].run(function, self._agents[player], *arguments)
        except FoulError as foul:
            self.forfeits.setdefault(game, Forfeit(player, str(foul)))
            return None
