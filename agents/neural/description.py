"""Scores a placement as a whole, from a fixed description of where it lies and what is around it.

A sum over its cells can't tell a pocket between ships from a gap that pings have left, or a ship
alongside another from one at its end. Hard fleets are made of such differences.

A description is a column with these rows:

    7   the known ship cells at each offset of `_NEAR_SHIPS`
    4   the open water at each offset of `_NEAR_WATER`, before any ping and now
    4   how many placements a shot, and then a ping, would find with it, before any ping and now
    12  one-hot: its length, its gap to the edge at an end, and its gap at a side
    3   the position's phase, one over the ships afloat, and the share that known ships cover
    ... the cover layer's log-odds, if the network has that layer
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from salvo_gym.agents.neural.geometry import Geometry, fixed, product
from salvo_gym.agents.neural.network import is_exporting
from salvo_gym.engine.rules import Rules

# Each is (cells beyond a placement's ends, cells to its sides). (0, 0) is the placement itself.
_NEAR_SHIPS = ((0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (1, 1))
_NEAR_WATER = ((0, 1), (1, 0))
_FARTHEST_ASIDE = 3
_STEPS = 4  # Lengths, and distances from the edge, are told apart up to this many.
_SHIP_ROWS = len(_NEAR_SHIPS)
_WATER_ROWS = 2 * len(_NEAR_WATER) + 4
_ROWS = _SHIP_ROWS + _WATER_ROWS + 3 * _STEPS + 3
# Inputs that vary about as much as each other are learned at about the same pace.
_SHIP_SCALE = 5
_WATER_SCALE = 3
_WATER_SHIFT = -2
_PHASES = 2  # For the seeker, before and after the dodge. For the hider, a dodge and placing.


class Descriptions(NamedTuple):
    """Placements of one length, in positions of one phase."""

    phase: int
    indices: Tensor  # Of each placement, in a flattened `(lengths, placements, batch)`.
    columns: Tensor  # (rows, indices)


class Describer(nn.Module):
    """It has no weights. Placements are numbered as `Geometry` has them, length by length."""

    def __init__(self, rules: Rules, geometry: Geometry) -> None:
        super().__init__()
        self._rules = rules
        self._geometry = geometry
        self._lengths = sorted(set(rules.fleet))
        side = geometry.side
        # Placements are ordered by their start within a line, so those that fit come first.
        self._starts = [side - length + 1 for length in self._lengths]
        self._means = fixed(torch.stack([_means(length, side) for length in self._lengths]))
        shifts = [0.0] * _SHIP_ROWS + [_WATER_SHIFT] * _WATER_ROWS
        self._shifts = fixed(torch.tensor(shifts)[:, None, None])
        # Each is (lengths, side, side), and acts along a line.
        self._covers = fixed(geometry.covers.view(-1, side, side))
        reaches = geometry.reaches.view(-1, side, side)
        # The divisors are the most placements that a shot and a ping can find.
        self._shots = fixed(self._covers.mT / (2 * geometry.lengths))
        self._pings = fixed(reaches.mT / (6 * (geometry.lengths + 2)))
        self._whereabouts = fixed(_whereabouts(rules, geometry))

    def describe(
        self, marks: Tensor, facts: Tensor, is_wanted: Tensor, odds: Tensor | None
    ) -> Iterator[Descriptions]:
        """Describe the wanted placements in parts, each small enough for the processor's cache.

        Args:
            marks: `(3, cells, batch)`: the ships seen, the open water before any ping, and now.
            facts: `(batch, FACTS)`, of which the first is the phase.
            is_wanted: `(lengths, placements, batch)`.
            odds: `(rows, lengths * placements, batch)`: further rows, added as they are.
        """
        _, placements_per_length, batch = is_wanted.shape
        phases = facts[:, 0]
        position_rows = torch.stack([phases, facts[:, 1], 6 * marks[0].mean(0)])
        for length_index in range(len(self._lengths)):
            positions = _chosen(is_wanted[length_index].any(0))
            if positions is None:
                continue
            maps = self._maps(marks.index_select(2, positions), length_index)
            on_board = 2 * self._geometry.side * self._starts[length_index]
            is_due = is_wanted[length_index, :on_board].index_select(1, positions)
            for phase in range(_PHASES):
                is_in_phase = phases[positions] == phase
                if not (is_exporting() or is_in_phase.any()):
                    continue
                places, members = (is_due & is_in_phase).nonzero().unbind(1)
                placements = length_index * placements_per_length + places
                rows = positions.index_select(0, members)
                indices = placements * batch + rows
                parts = [
                    maps.index_select(1, places * positions.shape[0] + members),
                    self._whereabouts.index_select(1, placements),
                    position_rows.index_select(1, rows),
                ]
                if odds is not None:
                    parts.append(odds.flatten(1).index_select(1, indices))
                yield Descriptions(phase, indices, torch.cat(parts))

    def _maps(self, marks: Tensor, length_index: int) -> Tensor:
        """The rows that depend on the chart, as `(rows, placements * batch)`."""
        side = self._geometry.side
        lines = self._geometry.as_lines(marks)
        padded = _with_margins(lines.view(3, side, 2, side, -1), _FARTHEST_ASIDE)
        sources = [_beside(padded[:1], side, aside) for _, aside in _NEAR_SHIPS]
        sources += [_beside(padded[1:], side, aside) for _, aside in _NEAR_WATER]
        crowding = self._crowding(lines[1:], length_index)
        sources.append(self._geometry.as_lines(crowding).view(4, side, 2, side, -1))
        means = self._means[length_index, :, : self._starts[length_index]]
        maps = means.bmm(torch.cat(sources).flatten(2))
        return maps.add_(self._shifts).flatten(1)

    def _crowding(self, water: Tensor, length_index: int) -> Tensor:
        """How many placements a shot at each cell would find, and the best ping that reaches it.

        `water` is two planes as lines. The result is `(4, cells, batch)`, in shares of the most.
        """
        geometry = self._geometry
        side = geometry.side
        by_line = (2, side, 2, side, -1)
        covered = product(self._covers[length_index], water)
        fits = covered.add_(1 - self._lengths[length_index]).relu_()
        shots = geometry.as_cells(product(self._shots[length_index], fits).view(by_line))
        reached = product(self._pings[length_index], fits).view(by_line)
        pings = geometry.as_cells(reached + _beside(_with_margins(reached, 1), side, 1))
        return torch.cat([shots, self._window_maxima(pings)])

    def _window_maxima(self, values: Tensor) -> Tensor:
        grid = values.view(values.shape[0], self._rules.rows, self._rules.cols, -1)
        grid = pad(grid, (0, 0, 1, 1, 1, 1))
        grid = grid[:, :-2].maximum(grid[:, 1:-1]).maximum(grid[:, 2:])
        return grid[:, :, :-2].maximum(grid[:, :, 1:-1]).maximum(grid[:, :, 2:]).flatten(1, 2)


def _chosen(flags: Tensor) -> Tensor | None:
    """The indices of the set flags, or `None` if there are none. An exported graph takes all."""
    if is_exporting():
        return torch.arange(flags.shape[0], device=flags.device)
    return flags.nonzero()[:, 0] if flags.any() else None


def _with_margins(grid: Tensor, margin: int) -> Tensor:
    """Add blank lines on both sides of `(planes, place in a line, orientation, line, batch)`."""
    return pad(grid, (0, 0, margin, margin))


def _beside(padded: Tensor, side: int, aside: int) -> Tensor:
    """For each line, the sum of the two that are that far from it, or with 0 the line itself."""
    margin = (padded.shape[3] - side) // 2
    before = padded.narrow(3, margin - aside, side)
    return before + padded.narrow(3, margin + aside, side) if aside else before


def _means(length: int, side: int) -> Tensor:
    """Shape `(rows, start, place in a line)`: each row's scaled mean along its source's lines."""
    offsets = torch.arange(side) - torch.arange(side)[:, None]
    distances = torch.maximum(-offsets, offsets + 1 - length).clamp(min=0)

    def mean(beyond: int, aside: int) -> Tensor:
        cells = (2 if beyond else length) * (2 if aside else 1)  # Those off the board count as 0.
        return (distances == beyond) / cells

    ships = torch.stack([mean(*offset) for offset in _NEAR_SHIPS])
    # The two measures of crowding are means over the placement's own cells.
    water = torch.stack([mean(*offset) for offset in (*_NEAR_WATER, (0, 0), (0, 0))])
    return torch.cat([_SHIP_SCALE * ships, _WATER_SCALE * water.repeat_interleave(2, 0)])


def _whereabouts(rules: Rules, geometry: Geometry) -> Tensor:
    """One-hot rows for the length, and for the gaps to the edge at an end and at a side."""
    places = torch.arange(geometry.side)
    length, start, is_down, line = torch.cartesian_prod(
        geometry.lengths.flatten().long(), places, torch.arange(2), places
    ).T
    sides = torch.tensor([rules.cols, rules.rows])
    end_gap = torch.minimum(start, sides[is_down] - start - length)
    side_gap = torch.minimum(line, sides[1 - is_down] - 1 - line)
    steps = torch.stack([length - 2, end_gap, side_gap]).clamp(0, _STEPS - 1)
    return one_hot(steps, _STEPS).mT.flatten(0, 1).float().contiguous()


class PlacementScorer(nn.Module):
    """One hidden layer on the columns of descriptions. Every score starts at 0.

    Each phase has weights of its own, since placing and dodging are two games: a gap between two
    ships is a poor place to start in, but a good one to dodge to. The last `odds` inputs are logs
    of odds, and also go straight to the outputs.
    """

    def __init__(self, units: int, outputs: int, odds: int) -> None:
        super().__init__()
        inputs = _ROWS + odds
        # They need no bias, since the inputs for a length sum to 1.
        self.hidden = nn.ParameterList(0.3 * torch.randn(units, inputs) for _ in range(_PHASES))
        self.output = nn.ParameterList(torch.zeros(outputs, units) for _ in range(_PHASES))
        self.powers = nn.Parameter(torch.zeros(_PHASES, outputs, odds)) if odds else None

    def forward(self, base: Tensor, parts: Iterable[Descriptions]) -> Tensor:
        """For each output, a copy of `base` with the scores of the described placements."""
        filled = base.flatten().repeat(self.output[0].shape[0], 1)
        all_indices = []
        all_scores = []
        for phase, indices, columns in parts:
            scores = self.output[phase] @ (self.hidden[phase] @ columns).relu_()
            if self.powers is not None:
                scores = scores.addmm(self.powers[phase], columns[_ROWS:])
            all_indices.append(indices)
            all_scores.append(scores)
        if all_scores:
            filled.index_copy_(1, torch.cat(all_indices), torch.cat(all_scores, 1))
        return filled.view(-1, *base.shape)
