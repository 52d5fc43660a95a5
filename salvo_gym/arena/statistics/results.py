"""The results of an evaluation, a comparison and a benchmark, with their uncertainty."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import salvo_gym
from salvo_gym.arena.playing.tally import Tally
from salvo_gym.arena.statistics.intervals import Estimate, wilson
from salvo_gym.arena.tables import Table, rate_text, tables_text
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, game_seeds
from salvo_gym.players.agent import ReplyCounts
from salvo_gym.text import printable

FORMAT = 1
_SHARED_BY_RUNS = ("opponent", "rules", "seed", "among", "cpu_limit", "games")


@dataclass(frozen=True)
class Evaluation:
    """How `agent` did against `opponent`, which is `None` in solo play.

    Attributes:
        mean_turns_se: The standard error of `mean_turns`; NaN after a single game. Games against
            the same given fleet count as one draw, unless it is the only fleet.
        fleets: How many different enemy fleets were given and met, if any.
        weights: For each player that is a network, the checksum of its weights.
        cpu_limit: Each player's CPU seconds for a game, if they were limited.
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
    cpu_limit: float | None = field(default=None, compare=False)

    @property
    def games(self) -> int:
        return self.tally.games

    @property
    def won(self) -> NDArray[np.bool_]:
        """For each game, whether the agent won it; in solo play, whether it sank the fleet."""
        return np.array(self.tally.won, dtype=np.bool_)

    @property
    def turns(self) -> NDArray[np.int64]:
        """For each game, the agent's own turns."""
        return np.array(self.tally.turns, dtype=np.int64)

    @property
    def seeds(self) -> NDArray[np.uint64]:
        """For each game, its own seed."""
        return game_seeds(self.seed, self.games, among=self.among)

    @property
    def wins(self) -> int:
        return int(self.won.sum())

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
        return float(np.mean(self.tally.turns))

    @property
    def illegal_actions(self) -> int:
        """The agent's own."""
        return self.tally.illegal_actions

    @property
    def replies(self) -> ReplyCounts | None:
        """The calls and mistakes of an agent that is a `TextAgent`."""
        return self.tally.replies if self.tally.replies.calls else None

    @property
    def opponent_replies(self) -> ReplyCounts | None:
        return self.tally.opponent_replies if self.tally.opponent_replies.calls else None

    def __str__(self) -> str:
        turns = f"{self.mean_turns:.2f}"
        if self.games > 1:
            turns += f" ± {self.mean_turns_se:.2f} (standard error)"
        if self.opponent is None:
            lines = [f"{self.agent}, solo, {self.games:,} games", conditions(self)]
        else:
            lines = [
                f"{self.agent} against {self.opponent}, {self.games:,} games",
                conditions(self),
                f"Wins: {self.wins:,}",
                f"Win rate (95% interval): {rate_text(self.win_rate, self.win_rate_ci95)}",
            ]
        lines.append(f"Turns a game: {turns}")
        for name, checksum in zip((self.agent, self.opponent), self.weights, strict=False):
            if checksum:
                lines.append(f"Weights of {name}: {checksum}")
        counts = {"Illegal actions": "0"} | _mishap_counts(self)
        lines += [f"{kind}: {count}" for kind, count in counts.items()]
        for number, forfeit in self.tally.forfeit_examples:
            name = self.opponent if forfeit.player else self.agent
            lines.append(f"  Game {number + 1}, {name}: {forfeit.reason}")
        if self.replies:
            lines += _reply_lines("Calls", self.replies)
        if self.opponent_replies:
            lines += _reply_lines("The opponent's calls", self.opponent_replies)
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
            "cpu_limit": self.cpu_limit,
            "games": self.games,
            "illegal_actions": self.illegal_actions,
            "mean_turns": self.mean_turns,
            "mean_turns_se": self.mean_turns_se if self.games > 1 else None,
        }
        if self.replies:
            document["replies"] = asdict(self.replies)
        if self.opponent_replies:
            document["opponent_replies"] = asdict(self.opponent_replies)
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


def _reply_lines(title: str, replies: ReplyCounts) -> list[str]:
    to_model = f" to {replies.model}" if replies.model else ""
    return [
        f"{title}{to_model}: {replies.calls:,}",
        f"  Retries (up to {replies.retry_limit} a move): {replies.retries:,}",
        f"  Unreadable replies: {replies.unreadable_replies:,}",
        f"  Illegal moves: {replies.illegal_moves:,}",
    ]


def conditions(result: Evaluation) -> str:
    """What a figure's meaning depends on, besides its players and its number of games."""
    seed_set = "" if result.among == "reporting" else f" ({result.among} set)"
    text = f"Rules: {result.rules}. Seed: {result.seed}{seed_set}."
    if result.fleets:
        text += f" Enemy fleets: {result.fleets:,} given."
    if result.cpu_limit:
        text += f" CPU limit: {result.cpu_limit:g} s a game."
    return text


def mishaps(results: Mapping[str, Iterable[Evaluation]]) -> list[str]:
    """A sentence for each name, and each kind of mishap that occurred in its games."""
    return [
        f"{kind} of {name}: {counts}."
        for name, own in results.items()
        for kind, counts in _mishap_counts(*own).items()
    ]


def _mishap_counts(*results: Evaluation) -> dict[str, str]:
    tally = Tally()
    for result in results:
        tally += result.tally
    if any(result.opponent is None for result in results):
        solo = {
            "Illegal actions": tally.illegal_actions,
            "Unfinished games": tally.won.count(0),
        }
        return {kind: f"{count:,}" for kind, count in solo.items() if count}
    duel = {
        "Illegal actions": (tally.illegal_actions, tally.opponent_illegal_actions),
        "Forfeits": (tally.forfeits, tally.opponent_forfeits),
    }
    return {
        kind: f"{own:,}, and {others:,} by the opponent"
        for kind, (own, others) in duel.items()
        if own or others
    }


@dataclass(frozen=True)
class Comparison:
    """Methods on the same boards. A score is a win rate, or in solo play the mean turns.

    Attributes:
        runs: For each method by name, an evaluation of each of its runs.
        scores: Each method's mean over its runs.
        differences: For each pair of names, in the order given, the first's score less the other's.
        notes: One for each method whose runs differ in more than their seeds.
    """

    runs: dict[str, list[Evaluation]]
    scores: dict[str, Estimate]
    differences: dict[tuple[str, str], Estimate]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return tables_text(self.tables())

    def to_markdown(self) -> str:
        return "\n\n".join(table.to_markdown() for table in self.tables()) + "\n"

    def to_latex(self) -> str:
        """Two `table` environments, which need the package booktabs."""
        return "\n\n".join(table.to_latex() for table in self.tables()) + "\n"

    def to_json(self) -> dict[str, Any]:
        series = self._series.to_json()
        return {
            "format": FORMAT,
            "version": salvo_gym.__version__,
            **{key: series[key] for key in _SHARED_BY_RUNS},
            "score": "mean_turns" if self._is_solo else "win_rate",
            "methods": [
                {"name": name, **_as_json(self.scores[name]), "runs": [r.to_json() for r in runs]}
                for name, runs in self.runs.items()
            ],
            "differences": [
                {"first": first, "second": second, **_as_json(difference)}
                for (first, second), difference in self.differences.items()
            ],
            "notes": list(self.notes),
        }

    def tables(self) -> list[Table]:
        return [table for table in (self._score_table(), self._difference_table()) if table.rows]

    @property
    def _series(self) -> Evaluation:
        """Any one evaluation, for the settings that all share."""
        return next(iter(self.runs.values()))[0]

    @property
    def _is_solo(self) -> bool:
        return self._series.opponent is None

    def _score_table(self) -> Table:
        series = self._series
        note = f"{conditions(series)} Every run plays the same {series.games:,} games."
        if any(len(runs) > 1 for runs in self.runs.values()):
            note += " With several runs, an interval covers their seeds too."
        note = " ".join([note, *mishaps(self.runs), *self.notes])
        rows = [
            [name, str(len(runs)), *self._figures(self.scores[name])]
            for name, runs in self.runs.items()
        ]
        title = "Solo play" if self._is_solo else f"Against {series.opponent}"
        score = "mean turns" if self._is_solo else "wins, %"
        return Table(title, ["method", "runs", score, "95% interval"], rows, note)

    def _difference_table(self) -> Table:
        rows = [[*pair, *self._figures(gap, sign="+")] for pair, gap in self.differences.items()]
        header = ["method", "minus", "turns" if self._is_solo else "points", "95% interval"]
        note = "Paired by game. Each interval holds alone, not all of them at once."
        return Table("Differences", header, rows, note, labels=2)

    def _figures(self, estimate: Estimate, sign: str = "") -> list[str]:
        scale = 1 if self._is_solo else 100
        digits = 2 if self._is_solo else 1
        value, low, high = (f"{scale * figure:{sign}z.{digits}f}" for figure in estimate)
        return [value, "" if math.isnan(estimate.low) else f"{low} to {high}"]


def _as_json(estimate: Estimate) -> dict[str, object]:
    interval = None if math.isnan(estimate.low) else [estimate.low, estimate.high]
    return {"value": estimate.value, "ci95": interval}


# Habits are shown against the strongest level, where they matter most.
YARDSTICK = "hard"
# Evaluations by agent and opponent.
Section: TypeAlias = Mapping[tuple[str, str], Evaluation]


@dataclass(frozen=True)
class Benchmark:
    """The evaluations of a benchmark, each of `games` games.

    Attributes:
        sections: `"levels"`; in a full benchmark also `"each_other"`, one for each style of
            unusual fleets, and `"no_reposition"` if the rules have one.
    """

    agents: tuple[str, ...]
    rules: Rules
    games: int
    seed: int
    sections: Mapping[str, Section]

    @property
    def description(self) -> str:
        return f"Rules: {self.rules}. Seed: {self.seed}. {self.games:,} games each."

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": salvo_gym.__version__,
            "agents": list(self.agents),
            "rules": self.rules.to_json(),
            "games": self.games,
            "seed": self.seed,
            "sections": {
                name: [_with_counts(evaluation) for evaluation in section.values()]
                for name, section in self.sections.items()
            },
        }


def _with_counts(evaluation: Evaluation) -> dict[str, Any]:
    tally = evaluation.tally
    histograms = {
        "turns": Counter(tally.turns),
        "pings": tally.pings,
        "repositions": tally.repositions,
        "moved_ships": tally.moved_ships,
    }
    counts = {
        name: [histogram[value] for value in range(max(histogram, default=-1) + 1)]
        for name, histogram in histograms.items()
    }
    return evaluation.to_json() | {"counts": counts}
