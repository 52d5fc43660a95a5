"""An old path of names that have moved."""

from salvo_gym.arena.statistics.results import Evaluation as Evaluation
