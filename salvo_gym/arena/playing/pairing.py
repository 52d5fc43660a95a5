"""Who plays whom and on which boards, and playing those games in this process."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.playing.fleet_files import FleetSource, read_fleets
from salvo_gym.arena.records import Record
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleet_styles import fleet_style
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.game import Game
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, check_seed, check_seed_set, game_seeds, placing_seed
from salvo_gym.players.agent import Agent, ReplyCounts, is_plain, take_reply_counts
from salvo_gym.players.registry import AgentSource, default_rules
from salvo_gym.players.runner import AroundCalls, Forfeit, OnMoves, Opening, Runner
from salvo_gym.torch_threads import one_torch_thread

MAX_GAMES = 10**9
ANY_FAILURE = (Exception, SystemExit)
PROCESS_FAILURE = (ChildProcessError,)  # Of a bot, or of an agent under a CPU limit.
# A network's arithmetic can depend on what shares its batch, so the workers never change this.
CHUNK = 250


@dataclass(frozen=True)
class Pairing:
    """A series of games. Game `i` depends on these fields and on `i` alone, unless an agent learns.

    Attributes:
        entrants: Players 0 and 1, or player 0 alone for solo play.
        fouls: The exceptions that forfeit a game. Any other is raised.
        enemy_fleets: Player 1's fleets, used in order and cycled.
        enemy_style: The style of player 1's fleets, such as `"edges"`.
        masks_reposition: Whether nobody may reposition. The rules, and with them the shape of a
            network's input, stay as they are.
    """

    entrants: tuple[Entrant, ...]
    rules: Rules
    games: int
    seed: int
    among: SeedSet = "reporting"
    fouls: tuple[type[BaseException], ...] = PROCESS_FAILURE
    enemy_fleets: tuple[Fleet, ...] = ()
    enemy_style: str | None = None
    masks_reposition: bool = False

    @property
    def solo(self) -> bool:
        return len(self.entrants) == 1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entrant.name for entrant in self.entrants)

    def load_agents(self, around_calls: AroundCalls = nullcontext) -> list[Agent]:
        agents = []
        for player, entrant in enumerate(self.entrants):
            opponent = None if self.solo else self.entrants[1 - player].spec.name
            with around_calls(player):
                agents.append(entrant.load(self.rules, opponent))
        return agents

    def enemy_fleet(self, number: int, seed: int) -> Fleet | None:
        """The fleet that player 1 has to take in game `number`, if there is one."""
        if self.enemy_fleets:
            return self.enemy_fleets[number % len(self.enemy_fleets)]
        if self.enemy_style:
            return fleet_style(self.enemy_style)(self.rules, placing_seed(seed, 1))
        return None


def pair_up(
    agents: Sequence[AgentSource],
    opponent: AgentSource | None,
    enter: Callable[[AgentSource], Entrant],
    *,
    solo: bool,
    rules: str | Rules | None,
    games: int,
    seed: int,
    among: SeedSet,
    fleets: FleetSource | None = None,
) -> list[Pairing]:
    """A pairing for each agent, on the same boards. What a user gave is checked here."""
    if solo and opponent is not None:
        raise ValueError("Choose an opponent or solo play, not both.")
    if fleets is not None and not solo:
        raise ValueError("Enemy fleets can be given only in solo play: add --solo.")
    rules = default_rules([*agents, opponent], solo=solo) if rules is None else Rules.of(rules)
    rivals = [] if solo else [enter("hard" if opponent is None else opponent)]
    against = partial(
        Pairing,
        rules=rules,
        games=whole_number("games", games, 1, MAX_GAMES),
        seed=check_seed(seed),
        among=check_seed_set(among),
        # A solo game that ended in a forfeit would pass for a short one.
        fouls=() if solo else PROCESS_FAILURE,
        enemy_fleets=() if fleets is None else read_fleets(fleets, rules),
    )
    return [against((enter(agent), *rivals)) for agent in agents]


@dataclass(frozen=True)
class Chunk:
    """Finished games of a series. `forfeits` go by the index in `games`, `replies` by seat."""

    pairing: Pairing
    numbers: range
    games: Games
    forfeits: dict[int, Forfeit]
    replies: list[ReplyCounts]

    def records(self) -> Iterator[Record]:
        for index in range(len(self.games)):
            game = Game.of(self.games, index)
            yield Record.of(game, game.opening_fleets, self.pairing.names, self.forfeits.get(index))


def chunks(numbers: range, size: int = CHUNK) -> Iterator[range]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))


def play_games(
    pairing: Pairing,
    numbers: range,
    on_moves: OnMoves | None = None,
    around_calls: AroundCalls = nullcontext,
) -> Generator[Chunk, None, None]:
    """Play those games of a series as one match."""
    agents = pairing.load_agents(around_calls)
    opponent = None if pairing.solo else agents[1]
    seats = (agents[0], opponent)
    with Runner(pairing.rules, seats, pairing.fouls, on_moves, around_calls) as runner:
        # To find the game at fault, a batch is asked again, which would spoil an agent's notes.
        may_ask_twice = pairing.fouls == ANY_FAILURE and any(map(is_plain, agents))
        chunk_size = 1 if runner.plays_in_turn or may_ask_twice else CHUNK
        for chunk_numbers in chunks(numbers, chunk_size):
            games = _play_chunk(runner, pairing, chunk_numbers)
            replies = [take_reply_counts(agent, seat) for seat, agent in enumerate(seats)]
            yield Chunk(pairing, chunk_numbers, games, dict(runner.forfeits), replies)


@one_torch_thread()
def _play_chunk(runner: Runner, pairing: Pairing, numbers: range) -> Games:
    seeds = game_seeds(pairing.seed, len(numbers), start=numbers.start, among=pairing.among)
    games = Games(pairing.rules, len(numbers), seeds, solo=pairing.solo)
    if pairing.masks_reposition:
        games.forbid_repositions()
    runner.forfeits.clear()
    fleets = map(pairing.enemy_fleet, numbers, seeds.tolist())
    runner.open(games, openings=[Opening((None, fleet)) for fleet in fleets])
    runner.play(games)
    runner.close(games)
    return games
