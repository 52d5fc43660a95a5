"""A tournament's outcome: the round robin's order and ratings, and the bracket."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

import salvo_gym
from salvo_gym.arena.statistics.intervals import bradley_terry
from salvo_gym.arena.statistics.results import YARDSTICK
from salvo_gym.arena.tables import Table
from salvo_gym.arena.tournament.feedback import Feedback, Rejection, Solo
from salvo_gym.arena.tournament.folder import Settings
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Match
from salvo_gym.engine.rules import Rules

FORMAT = 1


@dataclass(frozen=True)
class Standing:
    """An agent's round robin. The rating is on the Elo scale, and the field's mean is 0.

    Attributes:
        rank: From 1. Agents that won as many matches and as many games share it.
    """

    agent: str
    matches_won: int
    games_won: int
    games: int
    rating: float
    rating_ci95: tuple[float, float]
    rank: int = field(default=0, compare=False)


def rank(agents: Sequence[str], matches: Sequence[Match]) -> list[Standing]:
    """Best first: by matches won, then by games won. Exact ties are in the order of entry."""
    wins = np.zeros((len(agents), len(agents)), np.int64)  # Games that the row won of the column.
    for match in matches:
        first, second = map(agents.index, match.players)
        wins[first, second] = match.wins[0]
        wins[second, first] = match.wins[1]
    standings = []
    for index, rating in enumerate(bradley_terry(wins)):
        won = wins[index]
        lost = wins[:, index]
        standing = Standing(
            agent=agents[index],
            matches_won=int((won > lost).sum()),
            games_won=int(won.sum()),
            games=int((won + lost).sum()),
            rating=round(rating.value, 1) + 0.0,  # That turns -0.0 into 0.0.
            rating_ci95=(round(rating.low, 1), round(rating.high, 1)),
        )
        standings.append(standing)
    standings.sort(key=_score, reverse=True)
    scores = list(map(_score, standings))
    return [replace(each, rank=scores.index(_score(each)) + 1) for each in standings]


def _score(standing: Standing) -> tuple[int, int]:
    return standing.matches_won, standing.games_won


@dataclass(frozen=True)
class Tournament:
    """A finished tournament.

    Attributes:
        matches: In the order of the schedule.
        feedback: In the order of `standings`.
        yardstick: The solo games of `hard`, against the same fleets as every entrant's.
        rejected: The submissions that didn't play.
    """

    settings: Settings
    standings: list[Standing]
    matches: list[Match]
    champion: str
    feedback: tuple[Feedback, ...] = field(default=(), compare=False, repr=False)
    yardstick: Solo | None = field(default=None, compare=False, repr=False)
    rejected: tuple[Rejection, ...] = ()

    @property
    def conditions(self) -> str:
        limit = self.settings.cpu_limit
        clock = f" Each player has {limit:g} CPU seconds a game." if limit else ""
        return f"Rules: {Rules.of(self.settings.rules)}.{clock}"

    @property
    def round_robin(self) -> dict[tuple[str, str], Match]:
        """Each match by its players, in either order."""
        matches = [match for match in self.matches if match.round == ROUND_ROBIN]
        pairs = {(match.winner, match.loser): match for match in matches}
        return pairs | {(loser, winner): match for (winner, loser), match in pairs.items()}

    @property
    def bracket(self) -> dict[str, str]:
        """How far each agent got: "champion", the round that put it out, or "did not qualify"."""
        reached = {standing.agent: "did not qualify" for standing in self.standings}
        for match in self.matches:
            if match.round != ROUND_ROBIN:
                reached[match.loser] = match.round.removeprefix("second ")
        return reached | {self.champion: "champion"}

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": salvo_gym.__version__,
            **self.settings.model_dump(),
            "champion": self.champion,
            "standings": [
                asdict(standing) | {"rating_ci95": list(standing.rating_ci95)}
                for standing in self.standings
            ],
            "bracket": self.bracket,
            "matches": [match.model_dump() for match in self.matches],
            "feedback": list(map(asdict, self.feedback)),
            "yardstick": self.yardstick and asdict(self.yardstick),
            "rejected": list(map(asdict, self.rejected)),
        }

    def tables(self) -> list[Table]:
        tables = [self._cross_table(), self._ratings(), self._bracket()]
        tables += [self._feedback(), self._forfeits(), self._entries(), self._rejections()]
        return [table for table in tables if table.rows]

    def _cross_table(self) -> Table:
        wins = {
            (agent, opponent): str(match.wins[match.players.index(agent)])
            for (agent, opponent), match in self.round_robin.items()
        }
        agents = [standing.agent for standing in self.standings]
        numbers = [str(number) for number in range(1, len(agents) + 1)]
        rows = [
            [number, agent, *(wins.get((agent, opponent), "-") for opponent in agents)]
            for number, agent in zip(numbers, agents, strict=True)
        ]
        note = f"Games that the row won against the column, of {self.settings.games:,}."
        return Table(
            "Round robin", ["", "agent", *numbers], rows, f"{note} {self.conditions}", labels=2
        )

    def _ratings(self) -> Table:
        rows = [
            [
                str(standing.rank),
                standing.agent,
                str(standing.matches_won),
                f"{standing.games_won:,} of {standing.games:,}",
                f"{standing.rating:+z.0f}",
                "{:+z.0f} to {:+z.0f}".format(*standing.rating_ci95),
            ]
            for standing in self.standings
        ]
        header = ["rank", "agent", "matches won", "games won", "rating", "95% interval"]
        note = "Bradley-Terry, from the round robin. 400 points are odds of 10 to 1."
        return Table("Ratings", header, rows, note, labels=2)

    def _bracket(self) -> Table:
        rows = [
            [match.round, match.winner, match.loser, f"{max(match.wins)}-{min(match.wins)}"]
            for match in self.matches
            if match.round != ROUND_ROBIN
        ]
        return Table("Double elimination", ["round", "winner", "loser", "games"], rows, labels=3)

    def _feedback(self) -> Table:
        rows = [
            [each.agent, f"{each.illegal_moves:,}", str(each.solo), f"{each.solo.hopeless_shots:,}"]
            for each in self.feedback
        ]
        header = ["agent", "illegal moves", "solo turns (95% interval)", "hopeless shots"]
        note = (
            f"Over {self.yardstick and self.yardstick.games} solo games, {YARDSTICK} takes "
            f"{self.yardstick} turns. A shot in those is hopeless if no ship could lie there."
        )
        return Table("Feedback", header, rows, note)

    def _forfeits(self) -> Table:
        counts: Counter[str] = Counter()
        reasons: dict[str, str] = {}
        for match in self.matches:
            for seat, agent in enumerate(match.players):
                if match.forfeits[seat]:
                    counts[agent] += match.forfeits[seat]
                    reasons.setdefault(agent, match.reasons[seat] or "")
        rows = [[agent, reasons[agent], f"{count:,}"] for agent, count in counts.items()]
        return Table("Forfeits", ["agent", "first reason", "games"], rows, labels=2)

    def _entries(self) -> Table:
        rows = [[each.agent, each.entered] for each in self.feedback if each.entered]
        return Table("Submissions", ["agent", "entered"], rows, labels=2)

    def _rejections(self) -> Table:
        rows = [[each.file, each.reason] for each in self.rejected]
        return Table("Not entered", ["file", "reason"], rows, labels=2)
