"""Layers that think in placements. No weight depends on the board's size or on the fleet."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.board import FACTS, Board, CellLinear, Waters
from salvo_gym.agents.neural.old_layers import Neighbourhood
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.engine.rules import MAX_SIDE

CONTEXT = 32
LEAST_CHANCE = 1e-3
_MAX_LOOKS = 32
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
        width, heads, self.with_pings = shape.width, shape.heads, with_pings
        self.neighbourhood = Neighbourhood(width, shape.neighbours) if shape.neighbours else None
        self.score = CellLinear(width, heads)
        # A head can heed the short ships more than the long ones, or less.
        self.length_power = nn.Parameter(torch.zeros(heads, 1, 1))
        self._input_sizes = [width, 2 * heads * (1 + with_pings)]
        self.update = CellLinear(sum(self._input_sizes), width)
        self.broadcast = nn.Linear(width + CONTEXT, width)

    def forward(
        self, features: Tensor, context: Tensor, waters: Waters, board: Board, priors: Tensor
    ) -> tuple[Tensor, Tensor]:
        """New features, and logs: each head's chances, then the weight that each ping touches."""
        if self.neighbourhood is not None:
            features = self.neighbourhood(features, board)
        geometry = board.geometry
        shares = (geometry.placement_sums(self.score(features)) + priors).softmax(2)
        ships = waters.counts * (geometry.lengths[:, 0] / 3) ** self.length_power
        weights = shares * ships[:, :, None]
        maps = geometry.cell_sums(weights)
        if self.with_pings:
            maps = torch.cat([maps, geometry.ping_sums(weights)])
        logs = (maps + LEAST_CHANCE).log()
        # Memory is the bottleneck, so the update is summed in place, and nothing large is joined.
        of_features, of_maps = self.update.weight.split_with_sizes(self._input_sizes, 1)
        update = _at_every_cell(self.broadcast(summarise(features, context)), board.rules.cells)
        update.addmm_(of_features, features.flatten(1))
        update.addmm_(of_maps, torch.cat([maps, logs / 2]).flatten(1))
        return features + update.relu_().view_as(features), logs


class PlacementTower(nn.Module):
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
        # Lets it learn particular cells: one bias for each of the two phases in `facts[:, 0]`.
        biases = torch.zeros(shape.width, 2, MAX_SIDE, MAX_SIDE)
        self.cell_bias = nn.Parameter(biases) if shape.cell_bias else None

    def forward(
        self,
        waters: Waters,
        board: Board,
        surveys: Sequence[Waters] = (),
        priors: Tensor | None = None,
        hints: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each cell's features, the context of the whole board, and the last layer's logs.

        The first layers attend over the placements of `surveys` instead, one each. The last adds
        `priors` to its heads' scores, in place of `waters.barred`. `hints` are added to the stem's.
        """
        context = self.context(waters.facts).relu()
        planes = waters.planes
        features = _at_every_cell(self.broadcast(context), board.rules.cells)
        features.addmm_(self.stem.weight, planes.flatten(1))
        if hints is not None:
            features += hints.flatten(1)
        if self.cell_bias is not None:
            phase = waters.facts[:, 0]
            biases = self.cell_bias[:, :, : board.rules.rows, : board.rules.cols].flatten(2)
            features += (biases.transpose(1, 2) @ torch.stack([1 - phase, phase])).flatten(1)
        features = features.relu_().view(-1, *planes.shape[1:])
        for index, layer in enumerate(self.layers):
            attended = surveys[index] if index < len(surveys) else waters
            added = priors if priors is not None and layer.with_pings else attended.barred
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

    def forward(self, features: Tensor, ships: Tensor, allowed: Tensor, board: Board) -> Tensor:
        """Shape `(batch, heads, destinations)`."""
        rules, in_window = board.rules, board.in_window_of(ships)
        nearby, touches = in_window.transpose(1, 2), in_window.clamp(max=1)
        prior = per_destination(self.prior(features), ships, board)
        prior = prior.softmax(2) * allowed[:, None]
        leaning = self.leaning[:, : rules.rows, : rules.cols].flatten(1)
        bias = self.bias(features).permute(2, 0, 1).contiguous() + leaning
        sharpness = _MAX_SHARPNESS * (_FOCUS_GAIN * self.focus - 3).sigmoid()
        unseen, turns = torch.ones_like(prior), torch.zeros_like(prior)
        for _ in range(min(rules.cells // 8 + 1, _MAX_LOOKS)):
            # A gradient through earlier steps' choices is chaotic, and keeps the attention blunt.
            finds = (prior * unseen.detach()) @ nearby
            scale = sharpness / (finds.detach().amax(2, keepdim=True) + 1e-4)
            pings = (bias + scale * finds).softmax(2)
            unseen = unseen * (1 - pings @ touches)
            turns = turns + unseen
        return turns


def summarise(features: Tensor, context: Tensor) -> Tensor:
    """A row for each position."""
    return torch.cat([_transposed(features.sum(1)) / features.shape[1], context], 1)


def _at_every_cell(rows: Tensor, cells: int) -> Tensor:
    """A row for each position, as new features of shape `(channels, cells * batch)`."""
    return _transposed(rows).repeat(1, cells)


def _transposed(matrix: Tensor) -> Tensor:
    """Contiguous, and so is its gradient: a strided one would slow every sum that it enters."""
    return matrix.flatten().view_as(matrix).T.contiguous()


def per_destination(scores: Tensor, ships: Tensor, board: Board) -> Tensor:
    """Shape `(batch, channels, destinations)`: the sums over the cells that a ship would cover."""
    return scores.permute(2, 0, 1).contiguous() @ board.covers_of(ships).transpose(1, 2)
