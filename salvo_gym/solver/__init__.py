"""Hide-and-seek on small boards, exactly: best responses, exploitability and an equilibrium.

`solver.py` is the front. It takes a seeker's turns from `expected_turns.py`, the best seeker from
`graph.py`, and the equilibrium from `equilibrium.py`. `confirmation.py` checks by real games that
an agent moves as its chances say.
"""

from salvo_gym.solver.agents import BestSeeker
from salvo_gym.solver.limits import NotExactError
from salvo_gym.solver.solver import Equilibrium, Solver

__all__ = ["BestSeeker", "Equilibrium", "NotExactError", "Solver"]
