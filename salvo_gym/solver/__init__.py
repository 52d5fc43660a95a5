"""Hide-and-seek on small boards, exactly: best responses, exploitability and an equilibrium."""

from salvo_gym.solver.agents import BestSeeker
from salvo_gym.solver.limits import NotExactError
from salvo_gym.solver.solver import Equilibrium, Solver

__all__ = ["BestSeeker", "Equilibrium", "NotExactError", "Solver"]
