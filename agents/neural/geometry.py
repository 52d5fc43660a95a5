"""Sums between cells, placements and ping windows, as products with fixed matrices.

Values are `(channels, cells, batch)`. A ship lies within one row or one column, so the board is
read as lines, and one small matrix serves them all. A board that isn't square is padded.

The places where a ship can lie are numbered in two ways. Both include some that leave the board.

    placements     (start within its line, orientation, line)     2 * side * side of them
    destinations   (orientation, row, col), as a ship's actions   2 * cells of them

The orientation is 0 for horizontal. Ships of equal length share their placements, so an axis
`lengths` runs over the fleet's distinct lengths, from the shortest.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from salvo_gym.engine.rules import Rules


class Geometry(nn.Module):
    """Values for placements are `(channels, lengths, placements, batch)`."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rows = rules.rows
        self._cols = rules.cols
        self.side = max(rules.rows, rules.cols)
        lengths = torch.tensor(sorted(set(rules.fleet)))[:, None, None]
        self.lengths = fixed(lengths.float())  # (lengths, 1, 1)

        places = torch.arange(self.side)
        offsets = places - places[:, None]  # (start, place in a line)
        # Each is (lengths * starts, place in a line). A ping finds a ship from one cell beyond it.
        self.covers = fixed(((offsets >= 0) & (offsets < lengths)).flatten(0, 1).float())
        self.reaches = fixed(((offsets >= -1) & (offsets <= lengths)).flatten(0, 1).float())
        self.adjacent = fixed((offsets.abs() <= 1).float())  # (side, side)

        cells_covered = self.placement_sums(torch.ones(1, rules.cells, 1))[0]
        self.leaves_board = fixed(cells_covered < self.lengths)  # (lengths, placements, 1)

    def placements_of_destinations(self) -> Tensor:
        """Shape `(lengths, destinations)`: an index into the flattened `(lengths, placements)`."""
        side = self.side
        cells = torch.arange(self._rows * self._cols)
        row = cells // self._cols
        col = cells % self._cols
        horizontal = 2 * side * col + row
        vertical = 2 * side * row + side + col
        first_of_length = 2 * side**2 * torch.arange(len(self.lengths))
        return first_of_length[:, None] + torch.cat([horizontal, vertical])

    def placement_sums(self, values: Tensor) -> Tensor:
        """For each placement, the sum over its cells."""
        sums = product(self.covers, self.as_lines(values))
        return sums.view(values.shape[0], self.lengths.shape[0], 2 * self.side**2, -1)

    def cell_sums(self, weights: Tensor) -> Tensor:
        """For each cell, the sum over the placements that cover it."""
        return self.as_cells(self._along_lines(self.covers, weights))

    def ping_sums(self, weights: Tensor) -> Tensor:
        """For each ping's centre, the sum over the placements that it would find."""
        lines = self._along_lines(self.reaches, weights)
        with_neighbours = product(self.adjacent, lines.flatten(0, 2))  # A window spans three lines.
        return self.as_cells(with_neighbours.view_as(lines))

    def window_sums(self, values: Tensor) -> Tensor:
        """For each cell, the sum over the 3x3 around it."""
        rows = self._rows
        cols = self._cols
        channels = values.shape[0]
        down = product(self.adjacent[:rows, :rows], values.reshape(channels, rows, -1))
        across = product(self.adjacent[:cols, :cols], down.view(channels * rows, cols, -1))
        return across.view_as(values)

    def as_lines(self, values: Tensor) -> Tensor:
        """Shape `(channels, place in a line, orientation * line * batch)`."""
        grid = values.reshape(values.shape[0], self._rows, self._cols, -1)
        if self._rows != self._cols:
            grid = pad(grid, (0, 0, 0, self.side - self._cols, 0, self.side - self._rows))
        return torch.cat([grid.transpose(1, 2), grid], 2).flatten(2)

    def _along_lines(self, matrix: Tensor, weights: Tensor) -> Tensor:
        """Shape `(channels, place in a line, orientation, line, batch)`."""
        channels = weights.shape[0]
        lines = product(matrix.T, weights.view(channels, matrix.shape[0], -1))
        return lines.view(channels, self.side, 2, self.side, -1)

    def as_cells(self, lines: Tensor) -> Tensor:
        """For each cell, the sum of its values in its row and in its column.

        `lines` is `(channels, place in a line, orientation, line, batch)`.
        """
        across, down = lines.unbind(2)
        grid = down + across.transpose(1, 2)
        if self._rows != self._cols:
            grid = grid[:, : self._rows, : self._cols]
        return grid.flatten(1, 2)


def fixed(tensor: Tensor) -> Tensor:
    """A buffer that follows from the rules, and so isn't saved."""
    return nn.Buffer(tensor, persistent=False)


def placement_cells(rules: Rules, length: int) -> Tensor:
    """Shape `(destinations, length)`: the cells of each, or all -1 if it leaves the board."""
    starts = torch.arange(rules.cells)[:, None]
    along = torch.arange(length)
    fits_across = starts % rules.cols + length <= rules.cols
    fits_down = starts // rules.cols + length <= rules.rows
    horizontal = torch.where(fits_across, starts + along, -1)
    vertical = torch.where(fits_down, starts + along * rules.cols, -1)
    return torch.cat([horizontal, vertical])


def product(matrix: Tensor, stack: Tensor) -> Tensor:
    """`matrix @ stack`, without the transposed copies that `matmul` would make."""
    return torch.bmm(matrix.expand(stack.shape[0], -1, -1), stack)
