"""Reads an observation into the inputs of a placement network. Nothing here has weights.

Features are `(channels, cells, batch)`, so that a layer at every cell is one matrix product, and
sums over cells run along whole rows of memory. `geometry.py` explains the axes `lengths`,
`placements` and `destinations`.

Each side's waters are read into planes, each `(cells, batch)`:

    the enemy's waters                     the player's own waters
    8  the marks in `_ENEMY_PLANES`        5  the enemy's marks, in `_OWN_PLANES`
                                           1  the ship that is to move
                                           1  the other ships
    4  the cell's position                 4  the cell's position

With them come `FACTS` numbers about the whole board:

    1  the phase: whether the enemy has dodged or, in own waters, whether the player is placing
    1  one over the number of ships afloat
    3  log(1 + x) / 2 of three sums over those ships: of 1, of the length, and of 1 / length
    1  twice their mean of 1 / length
    2  whether the rules have sonar, and flag reports

The timing of the dodge reads `SHIP_FACTS` numbers for each of the player's own ships:

    9  about that ship, in `_SHIP_ROWS`
    5  twice the share of the board that has each mark in `_OWN_PLANES`
    2  whether the player is placing, and whether its reposition is left
    3  half the fleet's totals of `_SUMMED_SHIP_ROWS`
    3  the ships afloat over 4, 2 over the ships afloat, and whether only one is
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

# Each plane is the sum of the channels that it names. One that the rules lack counts as 0.
_ENEMY_PLANES = (
    "enemy_miss enemy_ruled_out",
    "enemy_clear",
    "enemy_sunk",
    "enemy_hit",
    "enemy_contact",
    "enemy_stale_clear",
    "enemy_stale_hit",
    "enemy_stale_contact",
)
_ENEMY_SUNK = _ENEMY_PLANES.index("enemy_sunk")
_ENEMY_HIT = _ENEMY_PLANES.index("enemy_hit")
_ENEMY_MARKS = (  # In the order of `EnemyMarks`.
    "enemy_miss enemy_sunk enemy_ruled_out enemy_clear",
    "enemy_hit enemy_stale_hit",
    "enemy_contact",
    "enemy_miss enemy_sunk enemy_ruled_out",
)
_OWN_PLANES = ("own_miss", "own_hit", "own_sunk", "own_scanned", "own_stale_scanned")
_OWN_FIRED = slice(0, 3)  # The misses, hits and wrecks among those.
_OWN_BUT_MISSES = slice(1, None)  # No ship lies on a miss.
_FLEET_PLANES = 2
_POSITION_PLANES = 4

_SHIP_ROWS = (
    # Seven counts of its cells, divided by 4.
    "hit",
    "sunk",
    "scanned",
    "stale_scanned",
    "on_rim",
    "all",
    "intact",
    # Two flags. A ship is in danger if the enemy's next turn has the shots to sink it.
    "is_damaged",
    "is_in_danger",
)
_SUMMED_SHIP_ROWS = [_SHIP_ROWS.index(row) for row in ("stale_scanned", "intact", "is_damaged")]

ENEMY_PLANES = len(_ENEMY_PLANES) + _POSITION_PLANES
OWN_PLANES = len(_OWN_PLANES) + _FLEET_PLANES + _POSITION_PLANES
FACTS = 8
SHIP_FACTS = 22


class Waters(NamedTuple):
    """One side's waters, from the point of view of the player who attacks them."""

    planes: Tensor  # (planes, cells, batch)
    facts: Tensor  # (batch, FACTS)
    counts: Tensor  # (lengths, batch): the ships afloat of each length.
    barred: Tensor  # (lengths, placements, batch): IMPOSSIBLE where no ship can lie, or else 0.

    @property
    def phase(self) -> Tensor:
        """Shape `(batch,)`: the first of the facts, which is 0 or 1."""
        return self.facts[:, 0]


class EnemyMarks(NamedTuple):
    """What the player knows of each enemy cell. Each is `(cells, batch)`, of 0s and 1s."""

    water: Tensor  # Cells that no ship afloat can use.
    struck: Tensor  # Hits, stale ones too.
    contacts: Tensor
    spent: Tensor  # `water`, without what pings have cleared.

    @property
    def unexplored(self) -> Tensor:
        return (1 - self.water - self.struck - self.contacts).clamp(min=0)


class BoardReader(nn.Module):
    """Reads observations under any rules into features of fixed sizes.

    Its methods take `channels`, as the method of that name gives them, and `ships`, which is
    `(batch,)`: the ship that each position is about to place or move.
    """

    def __init__(self, rules: Rules, cover_rounds: int = 0) -> None:
        super().__init__()
        self.rules = rules
        self.geometry = Geometry(rules)
        lengths = sorted(set(rules.fleet))
        ships = range(len(rules.fleet))

        # Tables of where a ship can lie.
        self._length_of_ship = fixed(torch.tensor([lengths.index(ship) for ship in rules.fleet]))
        of_length = torch.eye(len(lengths))[self._length_of_ship]
        self._of_length = fixed(of_length.T)  # (lengths, ships): 1 if the ship has that length.
        covers = torch.stack([_covers(rules, length) for length in lengths])
        self._covers = fixed(covers)  # (lengths, destinations, cells)
        by_cell = covers.transpose(1, 2).contiguous()
        self._in_window = fixed(self.geometry.window_sums(by_cell))
        self._placement_of = fixed(self.geometry.placements_of_destinations())
        self._covering = Covering(rules, covers, cover_rounds) if cover_rounds else None
        self._describer = Describer(rules, self.geometry)

        # Matrices that pick from the channels, each `(rows, channels)`.
        self._enemy_planes = fixed(_channel_sums(rules, _ENEMY_PLANES))
        self._enemy_marks = fixed(_channel_sums(rules, _ENEMY_MARKS))
        self._enemy_counts = fixed(_counts_afloat(rules, of_length))
        self._own_planes = fixed(_channel_sums(rules, _OWN_PLANES))
        self._own_fleet = fixed(_channel_sums(rules, [f"own_ship_{ship}" for ship in ships]))
        self._has_dodged = fixed(_channel_sums(rules, ["enemy_has_moved"]))
        self._is_placing = fixed(_channel_sums(rules, ["placing"]))
        self._own_flags = fixed(_channel_sums(rules, ["placing", "reposition_left"]))
        names = channel_names(rules)
        self.enemy_channels = [at for at, name in enumerate(names) if name.startswith("enemy_")]

        # Inputs that depend on the rules alone.
        self.position = fixed(_position_planes(rules)[:, :, None])  # (planes, cells, 1)
        self._rim = fixed(self.position[:1])
        powers = torch.tensor([[0], [1], [-1]])
        self._length_powers = fixed(torch.tensor(lengths).float() ** powers)  # (3, lengths)
        rule_facts = [bool(rules.sonar), rules.sunk_report == "flag"]
        self._rule_facts = fixed(torch.tensor(rule_facts).float()[:, None])

    def channels(self, observations: Tensor) -> Tensor:
        """From `(batch, channels, rows, cols)` to floats of shape `(channels, cells, batch)`."""
        batch_last = observations.flatten(1).T
        batch_last = batch_last.to(torch.float32, memory_format=torch.contiguous_format)
        batch_last = batch_last.contiguous()  # `to` leaves floats as they are.
        return batch_last.view(observations.shape[1], self.rules.cells, -1)

    # The enemy's waters, for the seeker.

    def enemy_marks(self, channels: Tensor) -> EnemyMarks:
        return EnemyMarks(*mix(self._enemy_marks, channels))

    def enemy_waters(self, channels: Tensor, marks: EnemyMarks) -> Waters:
        flags = flags_of(channels)
        return self._waters(
            planes=mix(self._enemy_planes, channels),
            phase=self._has_dodged @ flags,
            counts=self._enemy_counts @ flags,
            is_barred=self._is_barred(marks.water, marks.struck),
        )

    def before_pings(self, channels: Tensor, waters: Waters, marks: EnemyMarks) -> Waters:
        """The enemy's `waters`, with the placements restored that only pings have ruled out."""
        is_barred = self._is_barred(marks.spent, marks.struck)
        counts = self._enemy_counts @ flags_of(channels)
        return waters._replace(counts=_if_room(counts, is_barred), barred=is_barred * IMPOSSIBLE)

    def is_hunt(self, flags: Tensor) -> Tensor:
        """Whether the enemy has dodged, and has one ship left. `flags` is `(channels, batch)`."""
        has_dodged = self._has_dodged[0] @ flags > 0
        enemy_ships = (self._enemy_counts @ flags).sum(0)  # Inexact under flag reports.
        return has_dodged & (enemy_ships < 1.5)

    def cover_enemy(self, waters: Waters, marks: EnemyMarks) -> tuple[Tensor, Tensor]:
        """Two covers for the shortest ship afloat: before any ping, and now.

        Return their hiders' log-odds as `(2, lengths * placements, batch)`, and their planes as
        `(2 * COVER_PLANES, cells, batch)`.
        """
        assert self._covering is not None
        cells = self.rules.cells
        shortest = (waters.counts > 0).float().argmax(0)
        # A cover is slow to solve, and isn't needed while a ship that was seen is being sunk.
        is_sinking = (marks.contacts + waters.planes[_ENEMY_HIT]).amax(0) > 0
        lengths = shortest.masked_fill(is_sinking, NO_SHIP)

        # Both are solved in one batch of twice the size, which is then split.
        closed = torch.cat([marks.spent + marks.struck, marks.water + marks.struck], 1)
        cover = self._covering(lengths.repeat(2), closed)
        hideouts = cover.hideouts.view(2 * cells, 2, -1).movedim(1, 0)
        planes = cover.planes.view(COVER_PLANES, cells, 2, -1).movedim(2, 0)
        return self._by_placement(hideouts, shortest), planes.flatten(0, 1)

    def describe_enemy(
        self, waters: Waters, marks: EnemyMarks, odds: Tensor | None = None
    ) -> Iterator[Descriptions]:
        """Describe the placements that a ship afloat can have."""
        ships_seen = marks.struck + marks.contacts + waters.planes[_ENEMY_SUNK]
        planes = torch.stack([ships_seen, 1 - marks.spent, 1 - marks.water]).clamp(0, 1)
        is_open = (waters.barred == 0) & (waters.counts[:, None] > 0)
        return self._describer.describe(planes, waters.facts, is_open, odds)

    # The player's own waters, for the hider and for the timing of the dodge.

    def own_waters(self, channels: Tensor, ships: Tensor) -> Waters:
        """As the enemy will see them once the given ship of each position has moved."""
        marks = mix(self._own_planes, channels)
        fleet = mix(self._own_fleet, channels)  # (ships, cells, batch), of the ships afloat.
        every_ship = torch.arange(len(self.rules.fleet), device=ships.device)
        is_moving = every_ship[:, None] == ships  # (ships, batch)
        moving = (fleet * is_moving[:, None]).sum(0, keepdim=True)
        others = fleet.sum(0, keepdim=True) - moving
        is_placing = self._is_placing @ flags_of(channels)
        is_afloat = torch.maximum(fleet.amax(1), is_placing)  # Ships yet to be placed count too.
        return self._waters(
            planes=torch.cat([marks, moving, others]),
            phase=is_placing,
            counts=self._of_length @ is_afloat,
            is_barred=self._is_barred(water=marks[_OWN_FIRED].sum(0), struck=0),
        )

    def describe_own(
        self, waters: Waters, ships: Tensor, allowed: Tensor
    ) -> Iterator[Descriptions]:
        """Describe the destinations that are `allowed`, which is `(batch, destinations)`."""
        without_position = waters.planes[:-_POSITION_PLANES]
        miss, hit, sunk, scanned, _stale_scanned, _moving, others = without_position
        spent = miss + hit + sunk + others
        planes = torch.stack([sunk + others, 1 - spent, 1 - spent - scanned]).clamp(0, 1)
        lengths = self._length_of_ship[ships]
        by_placement = self._by_placement(allowed.T[None].float(), lengths)
        is_allowed = by_placement.view_as(waters.barred) > 0
        odds = None
        if self._covering is not None:
            cover = self._covering(lengths, spent)
            odds = self._by_placement(cover.hideouts[None], lengths)
        return self._describer.describe(planes, waters.facts, is_allowed, odds)

    def own_ships(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """Each ship's facts, as `(batch, ships, SHIP_FACTS)`, and whether it is afloat."""
        flags = flags_of(channels)
        marks = mix(self._own_planes, channels)
        fleet = mix(self._own_fleet, channels)  # (ships, cells, batch), of the ships afloat.

        # Each of these is (ships, rows, batch).
        rim = self._rim.expand(-1, -1, marks.shape[2])
        overlaps = (fleet[:, None] * torch.cat([marks[_OWN_BUT_MISSES], rim])).sum(2)
        hits = overlaps.narrow(1, _SHIP_ROWS.index("hit"), 1)
        length = fleet.sum(1, keepdim=True)
        intact = length - hits
        is_afloat = length.clamp(max=1)
        is_damaged = hits.clamp(max=1)
        is_in_danger = (intact <= self._enemy_shots(flags)) * is_afloat
        cell_counts = torch.cat([overlaps, length, intact], 1)
        of_ship = torch.cat([cell_counts / 4, is_damaged, is_in_danger], 1)

        # Each of these is (rows, batch).
        ships_afloat = is_afloat.sum(0)
        shared = [
            marks.mean(1) * 2,
            self._own_flags @ flags,
            of_ship[:, _SUMMED_SHIP_ROWS].sum(0) / 2,
            ships_afloat / 4,
            2 / ships_afloat.clamp(min=1),
            (ships_afloat == 1).float(),
        ]
        of_fleet = torch.cat(shared).expand(len(self.rules.fleet), -1, -1)
        facts = torch.cat([of_ship, of_fleet], 1)
        return facts.permute(2, 0, 1), is_afloat.permute(2, 0, 1)

    def covers_of(self, ships: Tensor) -> Tensor:
        """Shape `(batch, destinations, cells)`: 1 where that ship would lie."""
        return self._covers[self._length_of_ship[ships]]

    def in_window_of(self, ships: Tensor) -> Tensor:
        """Shape `(batch, centres, destinations)`: how many of its cells a ping would show."""
        return self._in_window[self._length_of_ship[ships]]

    def by_destination(self, values: Tensor, ships: Tensor) -> Tensor:
        """From `(lengths, placements, batch)` to `(batch, destinations)`, for each one's ship."""
        placements = self._placement_of[self._length_of_ship[ships]]
        return values.flatten(0, 1).T.gather(1, placements)

    def _by_placement(self, values: Tensor, lengths: Tensor) -> Tensor:
        """From `(rows, destinations, batch)` to `(rows, lengths * placements, batch)`, with 0s."""
        rows, _, batch = values.shape
        blank = values.new_zeros(rows, self.geometry.leaves_board.numel(), batch)
        return blank.scatter_(1, self._placement_of[lengths].T.expand_as(values), values)

    def _enemy_shots(self, flags: Tensor) -> Tensor | int:
        """The shots in the enemy's next turn."""
        if self.rules.volley is not True:
            return max(self.rules.volley, 1)
        # Where sunk ships aren't named, the counts are fractions, whose sum is inexact.
        return (self._enemy_counts @ flags).sum(0).round()

    def _is_barred(self, water: Tensor, struck: Tensor | int) -> Tensor:
        """1 for each placement that no ship afloat can have: on water, or struck in every cell.

        The cells of a placement are summed, and it is barred if the sum reaches its length. A
        struck cell counts 1. Water, and leaving the board, count as much as the longest ship.
        """
        geometry = self.geometry
        sums = geometry.placement_sums((MAX_SIDE * water + struck)[None])[0]
        offsets = 1 - geometry.lengths + MAX_SIDE * geometry.leaves_board
        return (sums + offsets).clamp(0, 1)

    def _waters(self, planes: Tensor, phase: Tensor, counts: Tensor, is_barred: Tensor) -> Waters:
        """Add the position planes and the facts. `phase` is `(1, batch)`."""
        batch = planes.shape[2]
        sums = self._length_powers @ counts
        ships, _ship_cells, inverse_lengths = sums.chunk(3)
        per_ship = 1 / ships.clamp(min=1)
        facts = [
            phase,
            per_ship,
            sums.log1p() / 2,
            inverse_lengths * per_ship * 2,
            self._rule_facts.expand(-1, batch),
        ]
        return Waters(
            planes=torch.cat([planes, self.position.expand(-1, -1, batch)]),
            facts=torch.cat(facts).T,
            counts=_if_room(counts, is_barred),
            barred=is_barred * IMPOSSIBLE,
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


def flags_of(channels: Tensor) -> Tensor:
    """Shape `(channels, batch)`. A flag fills its whole plane, so the first cell gives it."""
    return channels[:, 0]


def _if_room(counts: Tensor, is_barred: Tensor) -> Tensor:
    """The counts of ships, but 0 for a length that has no placement left."""
    return counts * (1 - is_barred.amin(1))


def _channel_sums(rules: Rules, planes: Sequence[str]) -> Tensor:
    """Shape `(planes, channels)`: a row for each plane, which adds up the channels it names."""
    names = channel_names(rules)
    return torch.tensor([[float(name in plane.split()) for name in names] for plane in planes])


def _counts_afloat(rules: Rules, of_length: Tensor) -> Tensor:
    """Shape `(lengths, channels)`: a row for each length, which counts the enemy's ships afloat."""
    ships = range(len(rules.fleet))
    if rules.sunk_report == "cells":
        return of_length.T @ _channel_sums(rules, [f"enemy_afloat_{ship}" for ship in ships])
    # Flag reports don't say which ships sank, so each is as likely to be afloat.
    ships_left = _channel_sums(rules, [" ".join(f"enemy_ships_over_{ship}" for ship in ships)])
    return of_length.mean(0)[:, None] * ships_left


def _covers(rules: Rules, length: int) -> Tensor:
    """Shape `(destinations, cells)`: 1 where the ship lies, and all 0 if it leaves the board."""
    cells = placement_cells(rules, length)
    is_on_board = (cells >= 0).float()
    return torch.zeros(len(cells), rules.cells).scatter(1, cells.clamp(min=0), is_on_board)


def _position_planes(rules: Rules) -> Tensor:
    """Shape `(4, cells)`: the number of edges at a distance of 0, 1 and 2; and a chessboard."""
    row = torch.arange(rules.cells) // rules.cols
    col = torch.arange(rules.cells) % rules.cols
    distances = torch.stack([row, col, rules.rows - 1 - row, rules.cols - 1 - col])
    rings = [(distances == distance).sum(0) for distance in range(3)]
    return torch.stack([*rings, (row + col) % 2]).float()
