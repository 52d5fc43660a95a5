"""All that a placement network knows of the rules: fixed matrices, with no weights.

Features are `(channels, batch, cells)`, so that a layer for each cell is one matrix product.
A length's placements are numbered as a ship's actions are: "H" by top-left cell, then "V".
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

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

    planes: Tensor  # (planes, batch, cells)
    facts: Tensor  # (batch, FACTS): what holds for the whole board.
    counts: Tensor  # (batch, lengths): the ships afloat of each length.
    barred: Tensor  # (batch, lengths * placements): 0, or far below where no ship can lie.


class Board(nn.Module):
    """Reads observations under any rules into features of fixed sizes."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = rules
        names, ships = channel_names(rules), range(len(rules.fleet))
        lengths = sorted(set(rules.fleet))

        def fixed(tensor: Tensor) -> Tensor:
            return nn.Buffer(tensor, persistent=False)

        def reader(planes: Sequence[str]) -> Tensor:
            """A row for each plane, which adds up the channels that it names."""
            return torch.tensor([[float(name in row.split()) for name in names] for row in planes])

        row, col = torch.arange(rules.cells) // rules.cols, torch.arange(rules.cells) % rules.cols
        covers = torch.cat([_covers(rules, length) for length in lengths])
        window = (((row[:, None] - row).abs() <= 1) & ((col[:, None] - col).abs() <= 1)).float()
        self.lengths = fixed(torch.tensor(lengths).float())
        self._length_of_ship = fixed(torch.tensor([lengths.index(ship) for ship in rules.fleet]))
        self.covers = fixed(covers)  # (lengths * placements, cells)
        self.window = fixed(window)  # (cells, cells): what a ping at each centre shows.
        self.touches = fixed((covers @ window).clamp(max=1))  # The pings that find each placement.
        self._sizes = fixed(covers.sum(1))
        self.position = fixed(_position_planes(rules, row, col)[:, None])

        of_length = torch.eye(len(lengths))[self._length_of_ship]
        if rules.sunk_report == "cells":
            afloat = of_length.T @ reader([f"enemy_afloat_{ship}" for ship in ships])
        else:  # Nobody says which ships sank, so each is as likely to be afloat.
            left = reader([" ".join(f"enemy_ships_over_{ship}" for ship in ships)])
            afloat = of_length.mean(0)[:, None] * left
        self._of_length = fixed(of_length)
        self.enemy_counts = fixed(afloat.T)
        self.enemy_planes = fixed(reader(_ENEMY_PLANES))
        self.enemy_cells = fixed(reader(_ENEMY_CELLS))
        self.own_planes = fixed(reader(_OWN_PLANES))
        self.own_fleet = fixed(reader([f"own_ship_{ship}" for ship in ships]))
        self.flags = fixed(reader(["enemy_has_moved", "placing", "reposition_left"]).T)
        self.fleet_sums = fixed(torch.stack([self.lengths**power for power in (0, 1, -1)], 1))
        traits = [bool(rules.sonar), rules.sunk_report == "flag"]
        self.traits = fixed(torch.tensor([traits]).float())

    def channels(self, observations: Tensor) -> Tensor:
        return observations.flatten(2).transpose(0, 1).float().contiguous()

    def covers_of(self, ships: Tensor) -> Tensor:
        """Shape `(batch, placements, cells)`."""
        return self.covers.view(len(self.lengths), -1, self.rules.cells)[
            self._length_of_ship[ships]
        ]

    def enemy_waters(self, channels: Tensor, *, heeds_pings: bool = True) -> tuple[Waters, Tensor]:
        """Also, for each cell, whether it is unexplored."""
        flags = channels[:, :, 0].T
        water, struck, contacts, spent = mix(self.enemy_cells, channels)
        # A ship afloat covers no water, and has a cell that was never fired at.
        taken = MAX_SIDE * (water if heeds_pings else spent) + struck
        barred = taken @ self.covers.T >= self._sizes
        waters = self._waters(
            mix(self.enemy_planes, channels),
            flags @ self.flags[:, :1],
            flags @ self.enemy_counts,
            barred,
        )
        return waters, (1 - water - struck - contacts).clamp(min=0)

    def own_waters(self, channels: Tensor, ships: Tensor) -> Waters:
        """As the enemy will see them once the given ship of each position has moved."""
        marks, fleet = mix(self.own_planes, channels), mix(self.own_fleet, channels)
        is_moving = (
            torch.arange(len(self.rules.fleet), device=ships.device)[:, None] == ships
        ) * 1.0
        moving = (fleet * is_moving[:, :, None]).sum(0, keepdim=True)
        placing = channels[:, :, 0].T @ self.flags[:, 1:2]
        afloat = torch.maximum(fleet.amax(2).T, placing)
        barred = MAX_SIDE * marks[:3].sum(0) @ self.covers.T >= self._sizes
        planes = torch.cat([marks, moving, fleet.sum(0, keepdim=True) - moving])
        return self._waters(planes, placing, afloat @ self._of_length, barred)

    def own_ships(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """How each ship is faring, as `(batch, ships, SHIP_FACTS)`, and whether it is afloat."""
        marks, fleet = mix(self.own_planes, channels), mix(self.own_fleet, channels)
        flags = channels[:, :, 0].T
        rim = self.position[:1].expand(-1, marks.shape[1], -1)
        overlaps = fleet.transpose(0, 1) @ torch.cat([marks[1:], rim]).permute(1, 2, 0)
        length = fleet.sum(2).T[:, :, None]
        intact, afloat = length - overlaps[:, :, :1], length.clamp(max=1)
        # Where sunk ships aren't named, the counts are fractions, whose sum is inexact.
        enemy_ships = (flags @ self.enemy_counts).sum(1).round()[:, None, None]
        volley = enemy_ships if self.rules.volley is True else max(self.rules.volley, 1)
        counts = torch.cat([overlaps, length, intact], 2)
        own = torch.cat(
            [counts / 4, overlaps[:, :, :1].clamp(max=1), (intact <= volley) * afloat], 2
        )
        ships = afloat.sum(1)
        shared = [
            marks.mean(2).T * 2,
            flags @ self.flags[:, 1:],
            own[:, :, [3, 6, 7]].sum(1) / 2,
            ships / 4,
            2 / ships.clamp(min=1),
            (ships == 1) * 1.0,
        ]
        beside = torch.cat(shared, 1)[:, None].expand(-1, len(self.rules.fleet), -1)
        return torch.cat([own, beside], 2), afloat

    def _waters(self, planes: Tensor, phase: Tensor, counts: Tensor, barred: Tensor) -> Waters:
        batch = planes.shape[1]
        sums = counts @ self.fleet_sums
        per_ship = 1 / sums[:, :1].clamp(min=1)
        facts = [phase, per_ship, sums.log1p() / 2, sums[:, 2:] * per_ship * 2]
        has_room = (~barred).reshape(batch, len(self.lengths), -1).any(2)
        return Waters(
            torch.cat([planes, self.position.expand(-1, batch, -1)]),
            torch.cat([*facts, self.traits.expand(batch, -1)], 1),
            counts * has_room,
            barred * IMPOSSIBLE,
        )


def mix(weights: Tensor, features: Tensor) -> Tensor:
    """The same linear map at every cell: a 1x1 convolution."""
    return torch.unflatten(weights @ features.flatten(1), 1, features.shape[1:])


def placement_cells(rules: Rules, length: int) -> Tensor:
    """Shape `(placements, length)`. One that leaves the board has -1 for every cell."""
    starts, along = torch.arange(rules.cells)[:, None], torch.arange(length)
    horizontal = torch.where(starts % rules.cols + length <= rules.cols, starts + along, -1)
    vertical = torch.where(
        starts // rules.cols + length <= rules.rows, starts + along * rules.cols, -1
    )
    return torch.cat([horizontal, vertical])


def _covers(rules: Rules, length: int) -> Tensor:
    """Shape `(placements, cells)`."""
    cells = placement_cells(rules, length)
    return torch.zeros(len(cells), rules.cells).scatter(1, cells.clamp(min=0), (cells >= 0) * 1.0)


def _position_planes(rules: Rules, row: Tensor, col: Tensor) -> Tensor:
    """The number of edges at a distance of 0, 1 and 2; and a chessboard."""
    distances = torch.stack([row, col, rules.rows - 1 - row, rules.cols - 1 - col])
    rings = [(distances == distance).sum(0) for distance in range(3)]
    return torch.stack([*rings, (row + col) % 2]).float()
