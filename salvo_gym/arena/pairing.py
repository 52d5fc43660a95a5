"""Who plays whom, and on which boards."""

from dataclasses import dataclass

from salvo_gym.arena.entrants import Entrant
from salvo_gym.arena.sources import name_of
from salvo_gym.engine.fleet_styles import fleet_style
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, placing_seed
from salvo_gym.players.agent import Agent

ANY_FAILURE = (Exception, SystemExit)
PROCESS_FAILURE = (ChildProcessError,)  # Of a bot, or of an agent under a CPU limit.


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

    def load_agents(self) -> list[Agent]:
        opponents = [None] if self.solo else [name_of(each.source) for each in self.entrants[::-1]]
        return [
            entrant.load(self.rules, opponent)
            for entrant, opponent in zip(self.entrants, opponents, strict=True)
        ]

    def enemy_fleet(self, number: int, seed: int) -> Fleet | None:
        """The fleet that player 1 has to take in game `number`, if there is one."""
        if self.enemy_fleets:
            return self.enemy_fleets[number % len(self.enemy_fleets)]
        if self.enemy_style:
            return fleet_style(self.enemy_style)(self.rules, placing_seed(seed, 1))
        return None
