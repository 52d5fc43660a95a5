"""Moved."""

from salvo_gym.training.opponent_learner import OpponentLearner as OpponentLearner
from salvo_gym.training.opponent_learner import Opposition as Opposition
