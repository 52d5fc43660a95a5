"""The layers of a placement network. No weight depends on the board's size or on the fleet.

`features` are `(width, cells, batch)`, and a `context`, which holds for the whole board, is
`(batch, CONTEXT)`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.board import FACTS, BoardReader, CellLinear, Waters
from salvo_gym.agents.neural.old_layers import Neighbourhood
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.engine.rules import MAX_SIDE

CONTEXT = 32
_LEAST_CHANCE = 1e-3  # Added to a chance before its log is taken.
_USUAL_LENGTH = 3
# The forecast simulates one ping for this many cells, up to a limit.
_CELLS_PER_PING = 8
_MAX_PINGS = 32
_MAX_SHARPNESS = 200.0
# Lets the sharpness cross its whole range within a short run.
_FOCUS_GAIN = 8.0


class PlacementLayer(nn.Module):
    """Attention over the placements of the ships afloat.

    Each head scores every cell, sums the scores over each placement, and takes a softmax over
    each length's placements. Spread back over the cells, those weights are its chance of a ship.
    """

    def __init__(self, shape: PlacementShape, *, with_pings: bool) -> None:
        super().__init__()
        width = shape.width
        heads = shape.heads
        self.with_pings = with_pings
        self.neighbourhood = Neighbourhood(width, shape.neighbours) if shape.neighbours else None
        self.score = CellLinear(width, heads)
        # Each head weighs a ship by this power of its length.
        self.length_power = nn.Parameter(torch.zeros(heads, 1, 1))
        maps = 2 * heads if with_pings else heads
        self._input_sizes = [width, 2 * maps]  # Each map goes in as it is, and as its log.
        self.update = CellLinear(sum(self._input_sizes), width)
        self.broadcast = nn.Linear(width + CONTEXT, width)

    def forward(
        self, features: Tensor, context: Tensor, waters: Waters, board: BoardReader, priors: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return new features, and the logs of its maps, as `(maps, cells, batch)`.

        The maps are each head's chance of a ship in the cell and then, `with_pings`, the ships
        that each head expects a ping there to find. `priors` are added to the placements' scores.
        """
        if self.neighbourhood is not None:
            features = self.neighbourhood(features, board)
        geometry = board.geometry
        scores = geometry.placement_sums(self.score(features)) + priors
        shares = scores.softmax(2)  # (heads, lengths, placements, batch)
        relative_lengths = geometry.lengths[:, 0] / _USUAL_LENGTH
        ships = waters.counts * relative_lengths**self.length_power  # (heads, lengths, batch)
        weights = shares * ships[:, :, None]
        maps = geometry.cell_sums(weights)
        if self.with_pings:
            maps = torch.cat([maps, geometry.ping_sums(weights)])
        logs = (maps + _LEAST_CHANCE).log()

        # Memory is the bottleneck, so the update is summed in place, and nothing large is joined.
        of_features, of_maps = self.update.weight.split_with_sizes(self._input_sizes, 1)
        of_board = self.broadcast(summarise(features, context))  # (batch, width)
        update = _at_every_cell(of_board, board.rules.cells)
        update.addmm_(of_features, features.flatten(1))
        update.addmm_(of_maps, torch.cat([maps, logs / 2]).flatten(1))
        return features + update.relu_().view_as(features), logs


class PlacementTower(nn.Module):
    """A linear stem, and a stack of placement layers, for one side's waters."""

    def __init__(self, planes: int, shape: PlacementShape) -> None:
        super().__init__()
        self.context = nn.Linear(FACTS, CONTEXT)
        self.stem = CellLinear(planes, shape.width)
        nn.init.normal_(self.stem.weight, std=0.5)
        self.broadcast = nn.Linear(CONTEXT, shape.width)
        self.layers = nn.ModuleList(
            PlacementLayer(shape, with_pings=layer == shape.depth - 1)
            for layer in range(shape.depth)
        )
        # Lets it learn particular cells: (width, phase, row, col).
        biases = torch.zeros(shape.width, 2, MAX_SIDE, MAX_SIDE)
        self.cell_bias = nn.Parameter(biases) if shape.cell_bias else None

    def forward(
        self,
        waters: Waters,
        board: BoardReader,
        surveys: Sequence[Waters] = (),
        priors: Tensor | None = None,
        hints: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the features, the context, and the logs of the last layer's maps.

        Args:
            waters: What it reads.
            board: The reader that gave them.
            surveys: Other waters, over whose placements the first layers attend, one each.
            priors: `(heads, lengths, placements, batch)`: the last layer adds these to its scores,
                in place of `waters.barred`.
            hints: `(width, cells, batch)`: added to the stem's output.
        """
        rules = board.rules
        context = self.context(waters.facts).relu()
        features = _at_every_cell(self.broadcast(context), rules.cells)
        features.addmm_(self.stem.weight, waters.planes.flatten(1))
        if hints is not None:
            features += hints.flatten(1)
        if self.cell_bias is not None:
            phase = waters.phase
            is_in_phase = torch.stack([1 - phase, phase])  # (2, batch)
            biases = self.cell_bias[:, :, : rules.rows, : rules.cols].flatten(2)
            features += (biases.transpose(1, 2) @ is_in_phase).flatten(1)
        features = features.relu_().view(-1, *waters.planes.shape[1:])

        for index, layer in enumerate(self.layers):
            attended = surveys[index] if index < len(surveys) else waters
            is_last = index == len(self.layers) - 1
            added = priors if is_last and priors is not None else attended.barred
            features, logs = layer(features, context, attended, board, added)
        return features, context, logs


class SearchForecast(nn.Module):
    """Recurrent attention that learns how long an enemy's pings take to reach each destination.

    Each head keeps a weight for every destination. At each step it attends to the ping centres,
    by the weight near them and a learned bias, and what those pings would touch fades.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.prior = CellLinear(width, heads, zeroed=True)
        self.bias = CellLinear(width, heads, zeroed=True)
        # Heads must differ, to stand for the many ways in which an enemy can break its ties.
        self.leaning = nn.Parameter(torch.randn(heads, MAX_SIDE, MAX_SIDE))
        self.focus = nn.Parameter(torch.zeros(heads, 1))

    def forward(
        self, features: Tensor, ships: Tensor, allowed: Tensor, board: BoardReader
    ) -> Tensor:
        """Shape `(batch, heads, destinations)`: the turns that the ship would stay unseen."""
        rules = board.rules
        in_window = board.in_window_of(ships)
        nearby = in_window.transpose(1, 2)  # (batch, destinations, centres)
        touches = in_window.clamp(max=1)  # (batch, centres, destinations)
        prior = per_destination(self.prior(features), ships, board)
        prior = prior.softmax(2) * allowed[:, None]  # (batch, heads, destinations)
        leaning = self.leaning[:, : rules.rows, : rules.cols].flatten(1)
        bias = self.bias(features).permute(2, 0, 1).contiguous()
        bias = bias + leaning  # (batch, heads, centres)
        sharpness = _MAX_SHARPNESS * (_FOCUS_GAIN * self.focus - 3).sigmoid()

        unseen = torch.ones_like(prior)  # The chance that no ping has touched the destination.
        turns = torch.zeros_like(prior)
        for _ in range(min(rules.cells // _CELLS_PER_PING + 1, _MAX_PINGS)):
            # A gradient through earlier steps' choices is chaotic, and keeps the attention blunt.
            finds = (prior * unseen.detach()) @ nearby
            scale = sharpness / (finds.detach().amax(2, keepdim=True) + 1e-4)
            pings = (bias + scale * finds).softmax(2)
            unseen = unseen * (1 - pings @ touches)
            turns = turns + unseen
        return turns


def summarise(features: Tensor, context: Tensor) -> Tensor:
    """Shape `(batch, width + CONTEXT)`: the features' means over the cells, and the context."""
    means = _transposed(features.sum(1)) / features.shape[1]
    return torch.cat([means, context], 1)


def _at_every_cell(rows: Tensor, cells: int) -> Tensor:
    """From `(batch, width)` to a new tensor of shape `(width, cells * batch)`."""
    return _transposed(rows).repeat(1, cells)


def _transposed(matrix: Tensor) -> Tensor:
    """Contiguous, and so is its gradient: a strided one would slow every sum that it enters."""
    return matrix.flatten().view_as(matrix).T.contiguous()


def per_destination(scores: Tensor, ships: Tensor, board: BoardReader) -> Tensor:
    """Shape `(batch, channels, destinations)`: the sums over the cells that a ship would cover."""
    return scores.permute(2, 0, 1).contiguous() @ board.covers_of(ships).transpose(1, 2)
