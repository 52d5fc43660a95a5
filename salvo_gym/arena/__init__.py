"""Games between agents: evaluation, comparison, records and tournaments.

Each job starts in `evaluation`, `comparison`, `benchmark`, `dataset` or `tournament`. It names who
plays (`entrants`), has them play (`playing`, on `workers`), turns the counts into figures
(`statistics`), and writes those out (`report`).
"""

from salvo_gym.arena.comparison import compare
from salvo_gym.arena.evaluation import evaluate
from salvo_gym.arena.records import Record, read_records, write_records
from salvo_gym.arena.statistics.intervals import Estimate
from salvo_gym.arena.statistics.results import Comparison, Evaluation
from salvo_gym.arena.tournament.match import Match
from salvo_gym.arena.tournament.schedule import run_tournament
from salvo_gym.arena.tournament.standings import Standing, Tournament
from salvo_gym.players.runner import Forfeit

__all__ = [
    "Comparison",
    "Estimate",
    "Evaluation",
    "Forfeit",
    "Match",
    "Record",
    "Standing",
    "Tournament",
    "compare",
    "evaluate",
    "read_records",
    "run_tournament",
    "write_records",
]
