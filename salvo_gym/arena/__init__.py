"""Games between agents: evaluation, records and tournaments."""

from salvo_gym.arena.evaluation import evaluate
from salvo_gym.arena.records import Forfeit, Record, read_records, write_records
from salvo_gym.arena.result import Evaluation

__all__ = ["Evaluation", "Forfeit", "Record", "evaluate", "read_records", "write_records"]
