"""Scores a placement as a whole, from a fixed description of where it lies and what is around it.

A sum over its cells can't tell a pocket between ships from a gap that pings have left, or a ship
alongside another from one at its end. Hard fleets are made of such differences.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from salvo_gym.agents.neural.geometry import Geometry, fixed, product
from salvo_gym.engine.rules import Rules

# Each is (cells beyond a placement's ends, cells to its sides). (0, 0) is the placement itself.
_NEAR_SHIPS = ((0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (1, 1))
_NEAR_WATER = ((0, 1), (1, 0))
_STEPS = 4  # Lengths, and distances from the edge, are told apart up to this many.
_COUNTS = (len(_NEAR_SHIPS), 2 * (len(_NEAR_WATER) + 2), 3 * _STEPS + 3)
_PHASE = sum(_COUNTS) - 3  # The row of `facts[:, 0]`.


class Describer(nn.Module):
    """It has no weights. Placements are numbered as `Geometry` has them, length by length."""

    def __init__(self, rules: Rules, geometry: Geometry) -> None:
        super().__init__()
        self._rules, self._geometry, side = rules, geometry, geometry.side
        lengths, steps = geometry.lengths, torch.arange(_STEPS)[:, None, None]
        offsets = torch.arange(side) - torch.arange(side)[:, None]
        # For each distance, the means over the cells that far off. The edge counts as 0.
        beyond = torch.maximum(-offsets, offsets + 1 - lengths).clamp(min=0) == steps[:, None]
        self._beyond = fixed((beyond / torch.where(steps[:, None] > 0, 2, lengths)).flatten(1, 2))
        self._aside = fixed((offsets.abs() == steps) / 2)
        # For each length, how many placements a shot or a ping finds, as a share of the most.
        self._means = fixed(geometry.covers.view(-1, side, side) / lengths)
        self._shots = fixed(self._means.mT / 2)
        self._pings = fixed(geometry.reaches.view(-1, side, side).mT / (6 * (lengths + 2)))
        self._whereabouts = fixed(_whereabouts(rules, geometry))
        # Inputs that vary about as much as each other are learned at about the same pace.
        kinds = torch.tensor([[0, 5], [-2, 3], [0, 1.0]]).repeat_interleave(
            torch.tensor(_COUNTS), 0
        )
        self._shift, self._scale = fixed(kinds[:, :1]), fixed(kinds[:, 1:])

    def forward(
        self, marks: Tensor, facts: Tensor, placements: Tensor, rows: Tensor, *odds: Tensor
    ) -> Tensor:
        """A column for each of `placements`, in the position that `rows` gives for it.

        `marks` has three planes: the ships seen, the open water before any ping, and that left.
        `odds` are further rows, which are added as they are.
        """
        lines, chosen = self._geometry.as_lines(marks), placements * marks.shape[2] + rows
        maps = [self._mean_around(lines[:1], *offset) for offset in _NEAR_SHIPS]
        maps += [self._mean_around(lines[1:], *offset) for offset in _NEAR_WATER]
        maps += self._crowding(lines[1:])
        columns = [each.flatten(1).index_select(1, chosen) for each in maps]
        columns.append(self._whereabouts.index_select(1, placements))
        columns.append(torch.cat([facts[:, :2].T, marks[:1].mean(1) * 6]).index_select(1, rows))
        return torch.cat([torch.cat(columns).mul_(self._scale).add_(self._shift), *odds])

    def _mean_around(self, lines: Tensor, beyond: int, aside: int) -> Tensor:
        if aside:
            side = self._geometry.side
            lines = product(
                self._aside[aside], lines.view(lines.shape[0] * 2 * side, side, -1)
            ).view_as(lines)
        return product(self._beyond[beyond], lines)

    def _crowding(self, water: Tensor) -> list[Tensor]:
        """How many placements of its length would be found with it, by a shot and by a ping.

        Each is a mean over its cells. The ping is the best of those that reach the cell.
        """
        geometry, side, planes = self._geometry, self._geometry.side, water.shape[0]
        covered = product(geometry.covers, water).view(planes, -1, side, water.shape[2])
        fits = covered.add_(1 - geometry.lengths).relu_().flatten(0, 1)
        as_lines = (fits.shape[0], side, 2, side, -1)
        shots = geometry.as_cells(self._shots.repeat(planes, 1, 1).bmm(fits).view(as_lines))
        reached = (
            self._pings.repeat(planes, 1, 1).bmm(fits).view(fits.shape[0] * 2 * side, side, -1)
        )
        pings = self._window_maxima(
            geometry.as_cells(product(geometry.adjacent, reached).view(as_lines))
        )
        means = self._means.repeat(planes, 1, 1)
        return [means.bmm(geometry.as_lines(cells)).view(planes, -1) for cells in (shots, pings)]

    def _window_maxima(self, values: Tensor) -> Tensor:
        grid = values.view(values.shape[0], self._rules.rows, self._rules.cols, -1)
        grid = pad(grid, (0, 0, 1, 1, 1, 1))
        grid = grid[:, :-2].maximum(grid[:, 1:-1]).maximum(grid[:, 2:])
        return grid[:, :, :-2].maximum(grid[:, :, 1:-1]).maximum(grid[:, :, 2:]).flatten(1, 2)


def _whereabouts(rules: Rules, geometry: Geometry) -> Tensor:
    """One-hot rows for the length, and for the gaps to the edge at an end and at a side."""
    places = torch.arange(geometry.side)
    length, start, is_down, line = torch.cartesian_prod(
        geometry.lengths.flatten().long(), places, torch.arange(2), places
    ).T
    along, across = torch.tensor([rules.cols, rules.rows])[torch.stack([is_down, 1 - is_down])]
    gaps = torch.minimum(start, along - start - length), torch.minimum(line, across - 1 - line)
    steps = torch.stack([length - 2, *gaps]).clamp(0, _STEPS - 1)
    return one_hot(steps, _STEPS).mT.flatten(0, 1).float()


class PlacementScorer(nn.Module):
    """One hidden layer on the columns of descriptions. Every score starts at 0.

    Placing and dodging are two games, and each has weights of its own: a gap between two ships is
    a poor place to start in, but a good one to dodge to. The last `odds` inputs are logs of odds,
    and also go straight to the outputs.
    """

    def __init__(self, units: int, outputs: int, odds: int) -> None:
        super().__init__()
        inputs = sum(_COUNTS) + odds
        # They need no bias, since the inputs for a length sum to 1.
        self.hidden = nn.ParameterList(0.3 * torch.randn(units, inputs) for _ in range(2))
        self.output = nn.ParameterList(torch.zeros(outputs, units) for _ in range(2))
        self.powers = nn.Parameter(torch.zeros(2, outputs, odds)) if odds else None

    def forward(self, base: Tensor, indices: Tensor, described: Tensor) -> Tensor:
        """For each output, a copy of `base` with the scores at those flat indices."""
        filled = base.flatten().repeat(self.output[0].shape[0], 1)
        for phase, (hidden, output) in enumerate(zip(self.hidden, self.output, strict=True)):
            columns = (described[_PHASE] == phase).nonzero()[:, 0]
            inputs = described.index_select(1, columns)
            scores = output @ (hidden @ inputs).relu_()
            if self.powers is not None:
                scores = scores.addmm(self.powers[phase], inputs[sum(_COUNTS) :])
            filled.index_copy_(1, indices[columns], scores)
        return filled.view(-1, *base.shape)
