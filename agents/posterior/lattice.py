"""The cells worth firing at in the hunt for the shortest ship, which is usually found last.

A ship of length n crosses every n-th diagonal, so those diagonals are all that a search needs. For
n = 2 they are one colour of a chessboard.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.rules import Rules

# On the lattice, the chance of finding that ship counts this many times extra.
PAIR_BONUS, LONGER_BONUS = 3.0, 0.5
# Cells under this share of the likeliest one's chance don't count as left to search.
WORTH_SEARCHING = 0.02


@dataclass(frozen=True, eq=False)
class Lattice:
    """Where to hunt for ships of `length`, and the extra score of a shot in each cell."""

    length: int
    cells: NDArray[np.bool_]
    bonus: float
    scores: Reals


def best_lattice(rules: Rules, unseen: Reals) -> Lattice:
    """The diagonals with the fewest cells left to search, given the chances of unseen ships."""
    lengths, still_unseen = np.array(rules.fleet), unseen.sum(axis=1)
    length = int(lengths[still_unseen >= still_unseen.max() / 4].min())
    heat = footprints_of(rules).sum_over(unseen * (lengths == length)[:, None])
    lattices = _lattices(rules.rows, rules.cols, length)
    left = (lattices & (heat > WORTH_SEARCHING * heat.max())).sum(axis=1)
    cells = lattices[left == left.min()].any(axis=0)
    bonus = PAIR_BONUS if length == 2 else LONGER_BONUS if length > 2 else 0.0
    return Lattice(length, cells, bonus, bonus * heat * cells)


@lru_cache(maxsize=64)
def _lattices(rows: int, cols: int, length: int) -> NDArray[np.bool_]:
    row, col = np.divmod(np.arange(rows * cols), cols)
    diagonals = (row + col, row - col)
    return np.array([lines % length == shift for lines in diagonals for shift in range(length)])
