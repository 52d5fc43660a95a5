"""Games between agents: evaluation, comparison, records and tournaments."""

from salvo_gym.arena.comparing import compare
from salvo_gym.arena.comparison import Comparison
from salvo_gym.arena.evaluation import evaluate
from salvo_gym.arena.intervals import Estimate
from salvo_gym.arena.records import Record, read_records, write_records
from salvo_gym.arena.result import Evaluation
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
