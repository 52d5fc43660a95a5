"""Games between agents: evaluation, records and tournaments."""

from salvo_gym.arena.evaluation import evaluate
from salvo_gym.arena.match import Match
from salvo_gym.arena.records import Forfeit, Record, read_records, write_records
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.standings import Standing, Tournament
from salvo_gym.arena.tournament import run_tournament

__all__ = [
    "Evaluation",
    "Forfeit",
    "Match",
    "Record",
    "Standing",
    "Tournament",
    "evaluate",
    "read_records",
    "run_tournament",
    "write_records",
]
