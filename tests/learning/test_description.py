"""A placement's description, against counts made cell by cell."""

from itertools import product

import numpy as np
import pytest
import torch

from salvo_gym import Game, Games, Rules, SalvoAI
from salvo_gym.agents.neural.board import BoardReader
from salvo_gym.engine.fleets import ship_cells

RULES = Rules(rows=5, cols=7, fleet=(4, 3, 2), placement=True)
CELLS = set(product(range(RULES.rows), range(RULES.cols)))


def window(cell):
    return set(product(*(range(x - 1, x + 2) for x in cell))) & CELLS


def hulls_on(water, length):
    hulls = (set(ship_cells((*cell, way), length)) for cell in CELLS for way in "HV")
    return [hull for hull in hulls if hull <= water]


def mean_around(cells, placement, length, beyond, aside):
    row, col, way = placement
    along = (-beyond, length - 1 + beyond) if beyond else range(length)
    steps = product(along, {-aside, aside})
    return np.mean(
        [((row + b, col + a) if way == "H" else (row + a, col + b)) in cells for a, b in steps]
    )


def crowding(water, placement, length):
    hulls, own = hulls_on(water, length), ship_cells(placement, length)
    shots = [sum(cell in hull for hull in hulls) for cell in own]
    pings = [
        max(sum(bool(hull & window(centre)) for hull in hulls) for centre in window(cell))
        for cell in own
    ]
    return np.mean(shots) / (2 * length), np.mean(pings) / (6 * (length + 2))


def counted(ships, waters, placement, length):
    offsets = [(0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (1, 1)]
    near = [5 * mean_around(ships, placement, length, *offset) for offset in offsets]
    room = [
        mean_around(water, placement, length, *at) for at in [(0, 1), (1, 0)] for water in waters
    ]
    room += np.transpose([crowding(water, placement, length) for water in waters]).ravel().tolist()
    (top, left), *_, (bottom, right) = ship_cells(placement, length)
    gaps = min(left, RULES.cols - 1 - right), min(top, RULES.rows - 1 - bottom)
    steps = length - 2, *(gaps if placement[2] == "H" else gaps[::-1])
    return [*near, *(3 * x - 2 for x in room), *np.eye(4)[np.minimum(steps, 3)].ravel()]


def cells_of(grid):
    return set(map(tuple, np.argwhere(grid).tolist()))


def assert_same_rows(parts, expected):
    """In any order, and without the three rows about the whole position."""
    found = torch.cat([part.columns for part in parts], 1).T[:, :-3].numpy()
    assert len(found) == len(expected) > 10
    assert np.abs(found[:, None] - np.array(expected)).max(2).min(0) == pytest.approx(0, abs=1e-5)


def test_the_hider_describes_each_destination_among_the_ships_that_it_has_placed():
    games, board = Games(RULES, hide_and_seek=True), BoardReader(RULES)
    games.step(games.views().seeded_placings)
    view, ship = games.views()[0], torch.tensor([1])
    allowed = torch.tensor(RULES.actions.destinations(view.action_mask)[1]).reshape(1, -1)
    waters = board.own_waters(board.channels(torch.tensor(view.observation)[None]), ship)
    ships = set(ship_cells(view.fleet[0], 4))
    places = np.argwhere(allowed.view(2, RULES.rows, RULES.cols).numpy()).tolist()
    expected = [
        counted(ships, [CELLS - ships] * 2, (row, col, "HV"[way]), 3) for way, row, col in places
    ]
    assert_same_rows(board.describe_own(waters, ship, allowed), expected)


def test_the_seeker_describes_the_placements_that_are_left_before_and_after_its_pings():
    game, board = Game(RULES, seed=1, solo=True), BoardReader(RULES)
    while not game.view(0).enemy_waters.sunk.any():
        game.play(SalvoAI().act(game.view(0)))
    view, chart = game.view(0), game.view(0).enemy_waters
    spent = chart.misses | chart.sunk
    clear = chart.scanned & ~(chart.fired | chart.contacts)
    assert clear.any()
    ships, waters = (
        cells_of(chart.sunk | chart.hits | chart.contacts),
        [cells_of(~spent), cells_of(~spent & ~clear)],
    )
    expected = [
        counted(ships, waters, (*cell, way), length)
        for ship, length in enumerate(RULES.fleet)
        for cell, way in product(CELLS, "HV")
        if ship not in chart.named_sunk and set(ship_cells((*cell, way), length)) <= waters[1]
    ]
    channels = board.channels(torch.tensor(view.observation)[None])
    marks = board.enemy_marks(channels)
    assert_same_rows(board.describe_enemy(board.enemy_waters(channels, marks), marks), expected)
