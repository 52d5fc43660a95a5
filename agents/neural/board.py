"""Reads an observation into the inputs of a placement network.

Features are `(channels, cells, batch)`, so that a layer at every cell is one matrix product, and
sums over cells run along whole rows of memory.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.covering import COVER_PLANES, NO_SHIP, Covering
from salvo_gym.agents.neural.description import Describer, Descriptions
from salvo_gym.agents.neural.geometry import Geometry, fixed, placement_cells
from salvo_gym.agents.neural.network import IMPOSSIBLE
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import MAX_SIDE, Rules

# The planes that each side's waters are read as. Rules without a channel leave its plane at 0.
_SPENT = "enemy_miss enemy_sunk enemy_ruled_out"
_ENEMY_CELLS = (f"{_SPENT} enemy_clear", "enemy_hit enemy_stale_hit", "enemy_contact", _SPENT)
_ENEMY_PLANES = (
    *("enemy_miss enemy_ruled_out", "enemy_clear", "enemy_sunk", "enemy_hit", "enemy_contact"),
    *("enemy_stale_clear", "enemy_stale_hit", "enemy_stale_contact"),
)
_OWN_PLANES = ("own_miss", "own_hit", "own_sunk", "own_scanned", "own_stale_scanned")
_POSITION_PLANES = 4

ENEMY_PLANES = len(_ENEMY_PLANES) + _POSITION_PLANES
OWN_PLANES = len(_OWN_PLANES) + _POSITION_PLANES + 2
FACTS, SHIP_FACTS = 8, 22


class Waters(NamedTuple):
    """One side's waters, as their attacker might think of them."""

    planes: Tensor  # (planes, cells, batch)
    facts: Tensor  # (batch, FACTS): what holds for the whole board.
    counts: Tensor  # (lengths, batch): the ships afloat of each length.
    barred: Tensor  # (lengths, placements, batch): 0, or far below where no ship can lie.


class EnemyMarks(NamedTuple):
    """Each is `(cells, batch)`."""

    water: Tensor  # Cells that no ship afloat can use.
    struck: Tensor  # Hits, stale ones too.
    contacts: Tensor
    spent: Tensor  # `water`, without what pings have cleared.

    @property
    def unexplored(self) -> Tensor:
        return (1 - self.water - self.struck - self.contacts).clamp(min=0)


class Board(nn.Module):
    """Reads observations under any rules into features of fixed sizes."""

    def __init__(self, rules: Rules, cover_rounds: int = 0) -> None:
        super().__init__()
        self.rules, self.geometry = rules, Geometry(rules)
        names, ships = channel_names(rules), range(len(rules.fleet))
        lengths = sorted(set(rules.fleet))

        def reader(planes: Sequence[str]) -> Tensor:
            """A row for each plane, which adds up the channels that it names."""
            return torch.tensor([[float(name in row.split()) for name in names] for row in planes])

        row, col = torch.arange(rules.cells) // rules.cols, torch.arange(rules.cells) % rules.cols
        self._length_of_ship = fixed(torch.tensor([lengths.index(ship) for ship in rules.fleet]))
        covers = torch.stack([_covers(rules, length) for length in lengths])
        self._covers = fixed(covers)
        self._in_window = fixed(self.geometry.window_sums(covers.transpose(1, 2).contiguous()))
        self._covering = Covering(rules, covers, cover_rounds) if cover_rounds else None
        self._describer = Describer(rules, self.geometry)
        side = self.geometry.side
        # For each length, the number that `Geometry` gives to each of its destinations.
        places = torch.cat([2 * side * col + row, 2 * side * row + side + col])
        self._placement_of = fixed(2 * side**2 * torch.arange(len(lengths))[:, None] + places)
        self.position = fixed(_position_planes(rules, row, col)[:, :, None])

        of_length = torch.eye(len(lengths))[self._length_of_ship]
        if rules.sunk_report == "cells":
            afloat = of_length.T @ reader([f"enemy_afloat_{ship}" for ship in ships])
        else:  # Nobody says which ships sank, so each is as likely to be afloat.
            left = reader([" ".join(f"enemy_ships_over_{ship}" for ship in ships)])
            afloat = of_length.mean(0)[:, None] * left
        self._of_length = fixed(of_length.T)
        self.enemy_counts = fixed(afloat)
        self.enemy_planes = fixed(reader(_ENEMY_PLANES))
        self.enemy_cells = fixed(reader(_ENEMY_CELLS))
        self.enemy_channels = [at for at, name in enumerate(names) if name.startswith("enemy_")]
        self.own_planes = fixed(reader(_OWN_PLANES))
        self.own_fleet = fixed(reader([f"own_ship_{ship}" for ship in ships]))
        self.flags = fixed(reader(["enemy_has_moved", "placing", "reposition_left"]))
        powers = torch.tensor([[0], [1], [-1]])
        self.fleet_sums = fixed(torch.tensor(lengths).float() ** powers)
        traits = [bool(rules.sonar), rules.sunk_report == "flag"]
        self.traits = fixed(torch.tensor(traits).float()[:, None])

    def channels(self, observations: Tensor) -> Tensor:
        by_position = observations.flatten(1).T.to(
            torch.float32, memory_format=torch.contiguous_format
        )
        by_position = by_position.contiguous()  # `to` leaves floats as they are.
        return by_position.view(observations.shape[1], self.rules.cells, -1)

    def covers_of(self, ships: Tensor) -> Tensor:
        """Shape `(batch, destinations, cells)`: 1 where that ship would lie."""
        return self._covers[self._length_of_ship[ships]]

    def in_window_of(self, ships: Tensor) -> Tensor:
        """Shape `(batch, centres, destinations)`: how many of its cells a ping would show."""
        return self._in_window[self._length_of_ship[ships]]

    def enemy_marks(self, channels: Tensor) -> EnemyMarks:
        return EnemyMarks(*mix(self.enemy_cells, channels))

    def enemy_waters(self, channels: Tensor, marks: EnemyMarks) -> Waters:
        flags = channels[:, 0]
        return self._waters(
            planes=mix(self.enemy_planes, channels),
            phase=self.flags[:1] @ flags,
            counts=self.enemy_counts @ flags,
            barred=self.barred(marks.water, marks.struck),
        )

    def is_hunt(self, flags: Tensor) -> Tensor:
        """Whether the enemy has dodged, and has one ship left. `flags` is `(channels, batch)`."""
        return (self.flags[0] @ flags > 0) & ((self.enemy_counts @ flags).sum(0) < 1.5)

    def cover_enemy(self, waters: Waters, marks: EnemyMarks) -> tuple[Tensor, Tensor]:
        """Two covers for the shortest ship afloat: before any ping, and now.

        Return their hiders' log-odds as `(2, lengths * placements, batch)`, and their planes.
        """
        assert self._covering is not None
        lengths = (waters.counts > 0).float().argmax(0)
        # While a ship that was seen is being finished, a cover isn't worth its time.
        is_busy = (marks.contacts + waters.planes[_ENEMY_PLANES.index("enemy_hit")]).amax(0) > 0
        closed = torch.cat([marks.spent + marks.struck, marks.water + marks.struck], 1)
        cover = self._covering(lengths.masked_fill(is_busy, NO_SHIP).repeat(2), closed)
        hideouts = cover.hideouts.view(2 * self.rules.cells, 2, -1).movedim(1, 0)
        planes = (
            cover.planes.view(COVER_PLANES, self.rules.cells, 2, -1).movedim(2, 0).flatten(0, 1)
        )
        return self._by_placement(hideouts, lengths), planes

    def describe_enemy(
        self, waters: Waters, marks: EnemyMarks, odds: Tensor | None = None
    ) -> Iterator[Descriptions]:
        """The placements that a ship afloat can have."""
        ships = marks.struck + marks.contacts + waters.planes[_ENEMY_PLANES.index("enemy_sunk")]
        planes = torch.stack([ships, 1 - marks.spent, 1 - marks.water]).clamp(0, 1)
        is_open = (waters.barred == 0) & (waters.counts[:, None] > 0)
        return self._describer.describe(planes, waters.facts, is_open, odds)

    def describe_own(
        self, waters: Waters, ships: Tensor, allowed: Tensor
    ) -> Iterator[Descriptions]:
        """The `allowed` destinations of each position's ship."""
        miss, hit, sunk, scanned, _, _, others = waters.planes[: len(_OWN_PLANES) + 2]
        spent = miss + hit + sunk + others
        planes = torch.stack([sunk + others, 1 - spent, 1 - spent - scanned]).clamp(0, 1)
        lengths = self._length_of_ship[ships]
        is_allowed = self._by_placement(allowed.T[None].float(), lengths).view_as(waters.barred) > 0
        odds = None
        if self._covering is not None:
            odds = self._by_placement(self._covering(lengths, spent).hideouts[None], lengths)
        return self._describer.describe(planes, waters.facts, is_allowed, odds)

    def by_destination(self, values: Tensor, ships: Tensor) -> Tensor:
        """From `(lengths, placements, batch)` to `(batch, destinations)`, for each one's ship."""
        placements = self._placement_of[self._length_of_ship[ships]]
        return values.flatten(0, 1).T.gather(1, placements)

    def _by_placement(self, values: Tensor, lengths: Tensor) -> Tensor:
        """From `(rows, destinations, batch)` to `(rows, lengths * placements, batch)`, with 0s."""
        rows, _, batch = values.shape
        blank = values.new_zeros(rows, self.geometry.leaves_board.numel(), batch)
        return blank.scatter_(1, self._placement_of[lengths].T.expand_as(values), values)

    def own_waters(self, channels: Tensor, ships: Tensor) -> Waters:
        """As the enemy will see them once the given ship of each position has moved."""
        marks, fleet = mix(self.own_planes, channels), mix(self.own_fleet, channels)
        is_moving = torch.arange(len(self.rules.fleet), device=ships.device)[:, None] == ships
        moving = (fleet * is_moving[:, None]).sum(0, keepdim=True)
        placing = self.flags[1:2] @ channels[:, 0]
        counts = self._of_length @ torch.maximum(fleet.amax(1), placing)
        planes = torch.cat([marks, moving, fleet.sum(0, keepdim=True) - moving])
        return self._waters(planes, placing, counts, self.barred(marks[:3].sum(0), 0))

    def own_ships(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """How each ship is faring, as `(batch, ships, SHIP_FACTS)`, and whether it is afloat."""
        marks, fleet = mix(self.own_planes, channels), mix(self.own_fleet, channels)
        flags, rim = channels[:, 0], self.position[:1].expand(-1, -1, marks.shape[2])
        overlaps = (fleet[:, None] * torch.cat([marks[1:], rim])).sum(2)
        length, hits = fleet.sum(1, keepdim=True), overlaps[:, :1]
        intact, afloat = length - hits, length.clamp(max=1)
        # Where sunk ships aren't named, the counts are fractions, whose sum is inexact.
        enemy_ships = (self.enemy_counts @ flags).sum(0).round()
        volley = enemy_ships if self.rules.volley is True else max(self.rules.volley, 1)
        counts = torch.cat([overlaps, length, intact], 1)
        own = torch.cat([counts / 4, hits.clamp(max=1), (intact <= volley) * afloat], 1)
        ships = afloat.sum(0)
        shared = [
            marks.mean(1) * 2,
            self.flags[1:] @ flags,
            own[:, [3, 6, 7]].sum(0) / 2,
            ships / 4,
            2 / ships.clamp(min=1),
            (ships == 1) * 1.0,
        ]
        beside = torch.cat(shared).expand(len(self.rules.fleet), -1, -1)
        return torch.cat([own, beside], 1).permute(2, 0, 1), afloat.permute(2, 0, 1)

    def barred(self, water: Tensor, struck: Tensor | int) -> Tensor:
        """1 for each placement that no ship afloat can have: on water, or struck in every cell."""
        geometry = self.geometry
        taken = geometry.placement_sums((MAX_SIDE * water + struck)[None])[0]
        return (taken + (1 - geometry.lengths + MAX_SIDE * geometry.leaves_board)).clamp(0, 1)

    def _waters(self, planes: Tensor, phase: Tensor, counts: Tensor, barred: Tensor) -> Waters:
        batch = planes.shape[2]
        sums = self.fleet_sums @ counts
        per_ship = 1 / sums[:1].clamp(min=1)
        facts = [phase, per_ship, sums.log1p() / 2, sums[2:] * per_ship * 2]
        return Waters(
            torch.cat([planes, self.position.expand(-1, -1, batch)]),
            torch.cat([*facts, self.traits.expand(-1, batch)]).T,
            counts * (1 - barred.amin(1)),
            barred * IMPOSSIBLE,
        )


class CellLinear(nn.Linear):
    """A linear layer at every cell, for features of shape `(channels, cells, batch)`."""

    def __init__(self, inputs: int, outputs: int, *, zeroed: bool = False) -> None:
        super().__init__(inputs, outputs, bias=False)
        if zeroed:
            nn.init.zeros_(self.weight)

    def forward(self, features: Tensor) -> Tensor:
        return mix(self.weight, features)


def mix(weights: Tensor, features: Tensor) -> Tensor:
    """The same linear map at every cell: a 1x1 convolution."""
    return (weights @ features.flatten(1)).view(weights.shape[0], features.shape[1], -1)


def _covers(rules: Rules, length: int) -> Tensor:
    """Shape `(placements, cells)`."""
    cells = placement_cells(rules, length)
    return torch.zeros(len(cells), rules.cells).scatter(1, cells.clamp(min=0), (cells >= 0) * 1.0)


def _position_planes(rules: Rules, row: Tensor, col: Tensor) -> Tensor:
    """The number of edges at a distance of 0, 1 and 2; and a chessboard."""
    distances = torch.stack([row, col, rules.rows - 1 - row, rules.cols - 1 - col])
    rings = [(distances == distance).sum(0) for distance in range(3)]
    return torch.stack([*rings, (row + col) % 2]).float()
