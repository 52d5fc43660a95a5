"""A comparison's figures, with their uncertainty."""

import math
from dataclasses import dataclass
from typing import Any

import salvo_gym
from salvo_gym.arena.intervals import Estimate
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.tables import Table, tables_text

FORMAT = 1


@dataclass(frozen=True)
class Comparison:
    """Methods on the same boards. A score is a win rate, or in solo play the mean turns.

    Attributes:
        runs: For each method by name, an evaluation of each of its runs.
        scores: Each method's mean over its runs.
        differences: For each pair of names, in the order given, the first's score less the other's.
    """

    runs: dict[str, list[Evaluation]]
    scores: dict[str, Estimate]
    differences: dict[tuple[str, str], Estimate]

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
            **{key: series[key] for key in ("opponent", "rules", "seed", "among", "games")},
            "score": "mean_turns" if self._is_solo else "win_rate",
            "methods": [
                {"name": name, **_as_json(self.scores[name]), "runs": [r.to_json() for r in runs]}
                for name, runs in self.runs.items()
            ],
            "differences": [
                {"first": first, "second": second, **_as_json(difference)}
                for (first, second), difference in self.differences.items()
            ],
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
        tallies = [run.tally for runs in self.runs.values() for run in runs]
        note = f"Every run plays the same {series.games:,} games (seed {series.seed})."
        if len(tallies) > len(self.runs):
            note += " With several runs, an interval covers their seeds too."
        mishaps = {
            "Illegal actions": sum(tally.illegal_actions for tally in tallies),
            "Forfeits": sum(tally.forfeits + tally.opponent_forfeits for tally in tallies),
            "Unfinished games": self._is_solo * sum(tally.games - tally.wins for tally in tallies),
        }
        note += "".join(f" {kind}: {count:,}." for kind, count in mishaps.items() if count)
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
        scale, digits = (1, 2) if self._is_solo else (100, 1)
        value, low, high = (f"{scale * figure:{sign}z.{digits}f}" for figure in estimate)
        return [value, "" if math.isnan(estimate.low) else f"{low} to {high}"]


def _as_json(estimate: Estimate) -> dict[str, object]:
    interval = None if math.isnan(estimate.low) else [estimate.low, estimate.high]
    return {"value": estimate.value, "ci95": interval}
