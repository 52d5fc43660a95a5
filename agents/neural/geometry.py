"""Sums between cells, placements and ping windows, as products with fixed matrices.

Values are `(channels, cells, batch)`. A ship lies within one row or one column, so the board is
read as lines, and one small matrix serves them all. A board that isn't square is padded.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from salvo_gym.engine.rules import Rules


class Geometry(nn.Module):
    """Placements are `(channels, lengths, placements, batch)`, with some that leave the board."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rows, self._cols = rules.rows, rules.cols
        self.side = side = max(rules.rows, rules.cols)
        lengths = torch.tensor(sorted(set(rules.fleet)))[:, None, None]
        offsets = torch.arange(side) - torch.arange(side)[:, None]
        self.lengths = fixed(lengths.float())
        # A row for each length and start within a line.
        self.covers = fixed(((offsets >= 0) & (offsets < lengths)).flatten(0, 1).float())
        self.reaches = fixed(((offsets >= -1) & (offsets <= lengths)).flatten(0, 1).float())
        self.adjacent = fixed((offsets.abs() <= 1).float())
        cells_covered = self.placement_sums(torch.ones(1, rules.cells, 1))[0]
        self.leaves_board = fixed(cells_covered < self.lengths)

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
        return self.as_cells(product(self.adjacent, lines.flatten(0, 2)).view_as(lines))

    def window_sums(self, values: Tensor) -> Tensor:
        """For each cell, the sum over the 3x3 around it."""
        rows, cols, channels = self._rows, self._cols, values.shape[0]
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
        channels, side = weights.shape[0], self.side
        lines = product(matrix.T, weights.view(channels, matrix.shape[0], -1))
        return lines.view(channels, side, 2, side, -1)

    def as_cells(self, lines: Tensor) -> Tensor:
        across, down = lines.unbind(2)
        grid = down + across.transpose(1, 2)
        if self._rows != self._cols:
            grid = grid[:, : self._rows, : self._cols]
        return grid.flatten(1, 2)


def fixed(tensor: Tensor) -> Tensor:
    """A buffer that follows from the rules, and so isn't saved."""
    return nn.Buffer(tensor, persistent=False)


def placement_cells(rules: Rules, length: int) -> Tensor:
    """Shape `(placements, length)`, in the order of a ship's actions. Off the board they are -1."""
    starts, along = torch.arange(rules.cells)[:, None], torch.arange(length)
    horizontal = torch.where(starts % rules.cols + length <= rules.cols, starts + along, -1)
    vertical = torch.where(
        starts // rules.cols + length <= rules.rows, starts + along * rules.cols, -1
    )
    return torch.cat([horizontal, vertical])


def product(matrix: Tensor, stack: Tensor) -> Tensor:
    """`matrix @ stack`, without the transposed copies that `matmul` would make."""
    return torch.bmm(matrix.expand(stack.shape[0], -1, -1), stack)
