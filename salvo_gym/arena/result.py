"""An evaluation's figures, with their uncertainty."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import salvo_gym
from salvo_gym.arena.intervals import wilson
from salvo_gym.arena.tables import rate_text
from salvo_gym.arena.tally import Tally
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet
from salvo_gym.text import printable

FORMAT = 1


@dataclass(frozen=True)
class Evaluation:
    """How `agent` did against `opponent`, which is `None` in solo play.

    Attributes:
        mean_turns_se: The standard error of `mean_turns`; NaN after a single game. Games against
            the same given fleet count as one draw, unless it is the only fleet.
        fleets: How many different enemy fleets were given and met, if any.
        weights: For each player that is a network, the checksum of its weights.
    """

    agent: str
    opponent: str | None
    rules: Rules
    seed: int
    among: SeedSet
    tally: Tally = field(repr=False)  # For the package's own reports, and free to change.
    mean_turns_se: float = field(default=math.nan, compare=False)
    fleets: int | None = None
    weights: tuple[str | None, ...] = ()

    @property
    def games(self) -> int:
        return self.tally.games

    @property
    def wins(self) -> int:
        """In solo play, the games in which the agent sank the fleet."""
        return self.tally.wins

    @property
    def win_rate(self) -> float:
        return self.wins / self.games

    @property
    def win_rate_ci95(self) -> tuple[float, float]:
        """Wilson's interval."""
        return wilson(self.win_rate, self.games)

    @property
    def mean_turns(self) -> float:
        """The agent's own turns in a game, won or lost."""
        return sum(turns * games for turns, games in self.tally.turns.items()) / self.games

    @property
    def illegal_actions(self) -> int:
        """The agent's own."""
        return self.tally.illegal_actions

    def __str__(self) -> str:
        turns = f"{self.mean_turns:.2f}"
        if self.games > 1:
            turns += f" ± {self.mean_turns_se:.2f} (standard error)"
        if self.opponent is None:
            lines = [f"{self.agent}, solo, {self.games:,} games"]
            if self.fleets:
                lines[0] += f" against {self.fleets:,} given fleet{'s' * (self.fleets > 1)}"
            if self.wins < self.games:
                lines.append(f"Unfinished games: {self.games - self.wins:,}")
        else:
            rate = rate_text(self.win_rate, self.win_rate_ci95)
            lines = [
                f"{self.agent} against {self.opponent}, {self.games:,} games",
                f"Wins: {self.wins:,}",
                f"Win rate (95% interval): {rate}",
            ]
        lines += [f"Turns a game: {turns}", f"Illegal actions: {self.illegal_actions:,}"]
        for name, checksum in zip((self.agent, self.opponent), self.weights, strict=False):
            if checksum:
                lines.append(f"Weights of {name}: {checksum}")
        if self.tally.forfeit_examples:
            own, others = self.tally.forfeits, self.tally.opponent_forfeits
            lines.append(f"Forfeits: {own:,}, and {others:,} by the opponent")
        for number, forfeit in self.tally.forfeit_examples:
            name = self.opponent if forfeit.player else self.agent
            lines.append(f"  Game {number + 1}, {name}: {forfeit.reason}")
        return "\n".join(map(printable, lines))

    def to_json(self) -> dict[str, Any]:
        document = {
            "format": FORMAT,
            "version": salvo_gym.__version__,
            "agent": self.agent,
            "opponent": self.opponent,
            "weights": list(self.weights),
            "rules": self.rules.to_json(),
            "seed": self.seed,
            "among": self.among,
            "games": self.games,
            "illegal_actions": self.illegal_actions,
            "mean_turns": self.mean_turns,
            "mean_turns_se": self.mean_turns_se if self.games > 1 else None,
        }
        if self.opponent is None:
            return document | {"unfinished": self.games - self.wins, "fleets": self.fleets}
        return document | {
            "wins": self.wins,
            "win_rate": self.win_rate,
            "win_rate_ci95": list(self.win_rate_ci95),
            "opponent_illegal_actions": self.tally.opponent_illegal_actions,
            "forfeits": self.tally.forfeits,
            "opponent_forfeits": self.tally.opponent_forfeits,
            "forfeit_examples": [
                {"game": number + 1, **asdict(forfeit)}
                for number, forfeit in self.tally.forfeit_examples
            ],
        }
