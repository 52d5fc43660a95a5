"""A pairing's games, a chunk at a time."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from salvo_gym.arena.pairing import ANY_FAILURE, Pairing
from salvo_gym.arena.records import Record
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import Games
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.agent import Agent, BatchAgent, learns
from salvo_gym.players.runner import Forfeit, OnMoves, Opening, Runner

# A network's arithmetic can depend on what shares its batch, so the workers never change this.
CHUNK = 250


@dataclass(frozen=True)
class Chunk:
    """Finished games of a series. `forfeits` go by the index in `games`."""

    pairing: Pairing
    numbers: range
    games: Games
    forfeits: dict[int, Forfeit]

    def records(self) -> Iterator[Record]:
        for index in range(len(self.games)):
            game = Game.of(self.games, index)
            yield Record.of(game, game.opening_fleets, self.pairing.names, self.forfeits.get(index))


def chunks(numbers: range, size: int = CHUNK) -> Iterator[range]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))


def play_games(
    pairing: Pairing, numbers: range, on_moves: OnMoves | None = None
) -> Generator[Chunk, None, None]:
    """Play those games of a series as one match."""
    agents = pairing.load_agents()
    seats = agents[0], None if pairing.solo else agents[1]
    with Runner(pairing.rules, seats, pairing.fouls, on_moves) as runner:
        for chunk in chunks(numbers, CHUNK if _can_batch(pairing, agents) else 1):
            yield _play_chunk(runner, pairing, chunk)


def _play_chunk(runner: Runner, pairing: Pairing, numbers: range) -> Chunk:
    seeds = game_seeds(pairing.seed, len(numbers), start=numbers.start, among=pairing.among)
    games = Games(pairing.rules, len(numbers), seeds, solo=pairing.solo)
    if pairing.masks_reposition:
        games.forbid_repositions()
    runner.forfeits.clear()
    fleets = map(pairing.enemy_fleet, numbers, seeds.tolist())
    runner.open(games, openings=[Opening((None, fleet)) for fleet in fleets])
    runner.play(games)
    runner.close(games)
    return Chunk(pairing, numbers, games, dict(runner.forfeits))


def _can_batch(pairing: Pairing, agents: Sequence[Agent]) -> bool:
    if any(map(learns, agents)):
        return False
    # Where an exception forfeits, it has to be clear which game it came from.
    return pairing.fouls != ANY_FAILURE or all(isinstance(a, BatchAgent) for a in agents)
