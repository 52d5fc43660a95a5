"""The cells worth firing at in the search for the shortest ship, which is usually found last.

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
PAIR_BONUS = 3.0  # For a ship of length 2.
LONGER_BONUS = 0.5
# Cells under this share of the likeliest one's chance don't count as left to search.
WORTH_SEARCHING = 0.02


@dataclass(frozen=True, eq=False)
class Lattice:
    """Where to search for ships of `length`, and the extra score of a shot in each cell."""

    length: int
    cells: NDArray[np.bool_]
    bonus: float
    scores: Reals


def best_lattice(rules: Rules, unseen: Reals) -> Lattice:
    """The diagonals with the fewest cells left to search, given the chances of unseen ships."""
    lengths = np.array(rules.fleet)
    unseen_by_ship = unseen.sum(axis=1)
    is_likely_unseen = unseen_by_ship >= unseen_by_ship.max() / 4
    length = int(lengths[is_likely_unseen].min())
    heat = footprints_of(rules).sum_over(unseen * (lengths == length)[:, None])
    lattices = _lattices(rules.rows, rules.cols, length)
    is_worth_searching = heat > WORTH_SEARCHING * heat.max()
    cells_left = (lattices & is_worth_searching).sum(axis=1)
    cells = lattices[cells_left == cells_left.min()].any(axis=0)
    bonus = _bonus(length)
    return Lattice(length, cells, bonus, bonus * heat * cells)


def _bonus(length: int) -> float:
    if length == 2:
        return PAIR_BONUS
    return LONGER_BONUS if length > 2 else 0.0


@lru_cache(maxsize=64)
def _lattices(rows: int, cols: int, length: int) -> NDArray[np.bool_]:
    """Shape `(2 * length, cells)`: every such set of diagonals, in both directions."""
    row, col = np.divmod(np.arange(rows * cols), cols)
    diagonals = (row + col, row - col)
    return np.array([lines % length == shift for lines in diagonals for shift in range(length)])
