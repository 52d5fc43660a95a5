"""Sums between cells and placements. Arrays over placements have the shape `(ships, 2 * cells)`."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from salvo_gym.engine.kernels.layout import layout_of, to_grid
from salvo_gym.engine.rules import Rules

Reals: TypeAlias = NDArray[np.float64]


class Footprints:
    """The cells under every placement of every ship.

    Attributes:
        on_board: For each placement, whether the ship stays on the board.
        cells: Shape `(ships, 2 * cells, longest)`; a shorter ship repeats its last cell.
    """

    def __init__(self, rules: Rules) -> None:
        self._shape = (len(rules.fleet), 2 * rules.cells)
        longest = max(rules.fleet)
        # The engine has a grid of starts for each ship and orientation.
        starts = to_grid(rules, layout_of(rules)["starts"][0, : 2 * len(rules.fleet)])
        self.on_board = starts.reshape(-1, 2, rules.cells).swapaxes(1, 2).reshape(self._shape)

        top_left, is_down = np.divmod(np.arange(2 * rules.cells)[:, None], 2)
        lengths = np.array(rules.fleet)[:, None, None]
        steps = np.minimum(np.arange(longest), lengths - 1)  # (ships, 1, longest)
        cells = top_left + steps * np.where(is_down, rules.cols, 1)
        self.cells: NDArray[np.intp] = cells * self.on_board[..., None]

        # Sparse matrices of 0s and 1s. The first is (ships * placements, cells).
        rows = np.flatnonzero(self.on_board).repeat(longest)
        columns = self.cells[self.on_board].ravel()
        entries = (np.ones(len(rows)), (rows, columns))
        self._covers = sparse.csr_array(entries, shape=(self.on_board.size, rules.cells)).sign()
        self._covered_by = self._covers.T.tocsr()
        self._windows = sparse.kron(_band(rules.rows), _band(rules.cols), format="csr")
        self._found_by = (self._windows @ self._covered_by).sign()

    def sum_under(self, cell_values: NDArray[Any]) -> Reals:
        """For each placement, the sum of the values of its cells."""
        return np.asarray(self._covers @ cell_values.ravel()).reshape(self._shape)

    def sum_over(self, placement_values: Reals) -> Reals:
        """For each cell, the sum of the values of the placements that cover it."""
        return np.asarray(self._covered_by @ placement_values.ravel())

    def sum_found(self, placement_values: Reals) -> Reals:
        """For each cell, the sum of the values of the placements that a ping there would find."""
        return np.asarray(self._found_by @ placement_values.ravel())

    def sum_around(self, cell_values: NDArray[Any]) -> Reals:
        """For each cell, the sum of the values in its 3x3 window."""
        return np.asarray(self._windows @ cell_values.ravel())


@lru_cache(maxsize=16)
def footprints_of(rules: Rules) -> Footprints:
    return Footprints(rules)


def _band(size: int) -> Any:
    """1 for each pair of rows, or of columns, that are at most one apart."""
    return sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(size, size))
