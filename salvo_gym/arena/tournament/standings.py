"""A tournament's outcome: the round robin's order and ratings, and the bracket."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

import salvo_gym
from salvo_gym.arena.statistics.intervals import bradley_terry
from salvo_gym.arena.tables import Table
from salvo_gym.arena.tournament.folder import Settings
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Match

FORMAT = 1


@dataclass(frozen=True)
class Standing:
    """An agent's round robin. The rating is on the Elo scale, and the field's mean is 0."""

    agent: str
    matches_won: int
    games_won: int
    games: int
    rating: float
    rating_ci95: tuple[float, float]


def rank(agents: Sequence[str], matches: Sequence[Match]) -> list[Standing]:
    """Best first: by matches won, then by games won, then in the order of entry."""
    wins = np.zeros((len(agents), len(agents)), np.int64)
    for match in matches:
        first, second = map(agents.index, match.players)
        wins[first, second], wins[second, first] = match.wins
    standings = [
        Standing(
            agent=agent,
            matches_won=int((won > lost).sum()),
            games_won=int(won.sum()),
            games=int((won + lost).sum()),
            rating=round(rating.value, 1),
            rating_ci95=(round(rating.low, 1), round(rating.high, 1)),
        )
        for agent, won, lost, rating in zip(agents, wins, wins.T, bradley_terry(wins), strict=True)
    ]
    return sorted(standings, key=lambda standing: (-standing.matches_won, -standing.games_won))


@dataclass(frozen=True)
class Tournament:
    """A finished tournament. `matches` are in the order of the schedule."""

    settings: Settings
    standings: list[Standing]
    matches: list[Match]
    champion: str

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
            "matches": [match.model_dump() for match in self.matches],
        }

    def tables(self) -> list[Table]:
        tables = [self._cross_table(), self._ratings(), self._bracket(), self._forfeits()]
        return [table for table in tables if table.rows]

    def _cross_table(self) -> Table:
        wins = {}
        for match in self.matches:
            if match.round == ROUND_ROBIN:
                first, second = match.players
                wins[first, second], wins[second, first] = map(str, match.wins)
        agents = [standing.agent for standing in self.standings]
        places = [str(place) for place in range(1, len(agents) + 1)]
        rows = [
            [place, agent, *(wins.get((agent, opponent), "-") for opponent in agents)]
            for place, agent in zip(places, agents, strict=True)
        ]
        note = f"Games that the row won against the column, of {self.settings.games:,}."
        return Table("Round robin", ["", "agent", *places], rows, note, labels=2)

    def _ratings(self) -> Table:
        rows = [
            [
                standing.agent,
                str(standing.matches_won),
                f"{standing.games_won:,} of {standing.games:,}",
                f"{standing.rating:+z.0f}",
                "{:+z.0f} to {:+z.0f}".format(*standing.rating_ci95),
            ]
            for standing in self.standings
        ]
        header = ["agent", "matches won", "games won", "rating", "95% interval"]
        note = "Bradley-Terry, from the round robin. 400 points are odds of 10 to 1."
        return Table("Ratings", header, rows, note)

    def _bracket(self) -> Table:
        rows = [
            [match.round, match.winner, match.loser, f"{max(match.wins)}-{min(match.wins)}"]
            for match in self.matches
            if match.round != ROUND_ROBIN
        ]
        return Table("Double elimination", ["round", "winner", "loser", "games"], rows, labels=3)

    def _forfeits(self) -> Table:
        counts: Counter[str] = Counter()
        reasons: dict[str, str] = {}
        for match in self.matches:
            for agent, count, reason in zip(
                match.players, match.forfeits, match.reasons, strict=True
            ):
                if count:
                    counts[agent] += count
                    reasons.setdefault(agent, reason or "")
        rows = [[agent, reasons[agent], f"{count:,}"] for agent, count in counts.items()]
        return Table("Forfeits", ["agent", "first reason", "games"], rows, labels=2)
