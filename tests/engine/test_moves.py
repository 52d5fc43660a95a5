"""The rules by example. Letters in a drawing are ships, in the order of the fleet."""

import copy
import pickle

import numpy as np
import pytest

from salvo_gym import Fire, Game, Ping, Reposition, Rules, decode_action, encode_action

OURS = """
    aaa..
    .....
    b....
    b....
"""
THEIRS = """
    .....
    .aaa.
    ...b.
    ...b.
"""


def fleet_in(drawing):
    grid = np.array([list(line) for line in drawing.split()])
    ships = [np.argwhere(grid == letter).tolist() for letter in "ab"]
    return [(*cells[0], "H" if cells[0][0] == cells[1][0] else "V") for cells in ships]


def game_after(*moves, **options):
    """Player 0 starts."""
    rules = Rules(rows=4, cols=5, fleet=(3, 2), **options)
    game = Game(rules, fleets=(fleet_in(OURS), fleet_in(THEIRS)), first=0)
    for move in moves:
        game.play(move)
    return game


def cells_in(grid):
    return [tuple(cell) for cell in np.argwhere(grid).tolist()]


def is_legal(game, move):
    return game.view(game.player).action_mask[encode_action(game.rules, move)]


@pytest.mark.parametrize(
    ("report", "details"), [("cells", {"ship": 1, "cells": [[2, 3], [3, 3]]}), ("flag", {})]
)
def test_a_sinking_tells_as_much_as_the_rules_say_and_the_record_keeps_all(report, details):
    game = game_after(Fire((3, 3)), Fire((3, 4)), Fire((2, 3)), sunk_report=report)
    sinking = {"player": 0, "move": "fire", "cell": [2, 3], "result": "sunk"}
    assert game.view(0).events[-1] == sinking | details
    assert game.events[-1] == sinking | {"ship": 1, "cells": [[2, 3], [3, 3]]}


def test_sonar_is_clipped_at_the_edge_and_finds_wrecks_too():
    game = game_after(Fire((3, 3)), Fire((3, 4)), Fire((2, 3)), Fire((2, 4)))
    assert game.play(Ping((3, 4)))["found"] == [[2, 3], [3, 3]]
    assert cells_in(game.view(1).own_waters.scanned) == [(2, 3), (2, 4), (3, 3), (3, 4)]


def test_a_ping_must_cover_something_new_until_the_enemy_moves():
    opening = Ping((0, 0)), Fire((3, 4))
    assert not is_legal(game_after(*opening), Ping((0, 0)))
    assert is_legal(game_after(*opening), Ping((0, 1)))
    assert is_legal(game_after(opening[0], Reposition(1, (3, 0, "H")), opening[1]), Ping((0, 0)))


def test_a_reposition_heals_keeps_the_turn_and_makes_evidence_stale():
    game = game_after(Fire((1, 1)), Fire((3, 4)), Fire((0, 0)), Fire((2, 4)), Ping((2, 4)))
    assert not is_legal(game, Reposition(0, (1, 1, "V"))), "It would cover the hit."
    assert not is_legal(game, Reposition(0, (2, 2, "H"))), "It would cover the other ship."
    assert not is_legal(game, Reposition(1, (2, 3, "V"))), "It lies there already."
    game.play(Reposition(0, (1, 2, "H")))
    assert game.player == 1
    assert not is_legal(game, Reposition(1, (3, 0, "H")))
    chart = game.view(0).enemy_waters
    assert (cells_in(chart.stale_hits), cells_in(chart.misses)) == ([(1, 1)], [(0, 0)])
    assert cells_in(chart.stale_contacts) == [(1, 3), (2, 3), (3, 3)]
    assert not (chart.hits | chart.contacts | chart.scanned).any()
    results = []
    for col in (2, 3, 4):
        game.play(Fire((1, col)))
        results.append(game.play(Fire((1, col)))["result"])
    assert results == ["hit", "hit", "sunk"]


def test_an_illegal_reposition_wastes_the_shot_and_is_kept():
    game = game_after()
    assert game.play(Reposition(0, (0, 4, "H"))) == {"player": 0, "move": "pass"}
    assert (game.player, game.view(0).turns, game.view(0).reposition_left) == (1, 1, True)


def test_a_volley_has_a_shot_for_each_ship_and_a_reposition_only_before_it():
    game = game_after(Fire((2, 3)), volley=True)
    assert (game.player, is_legal(game, Reposition(1, (3, 3, "H")))) == (0, False)
    game.play(Fire((3, 3)))
    assert (game.player, game.view(1).shots_left) == (1, 1)


def test_as_many_passes_as_cells_lose():
    off_the_grid = Reposition(0, (3, 4, "H"))
    game = game_after(*[off_the_grid] * 38)
    assert game.winner is None
    game.play(off_the_grid)
    assert (game.player, game.winner) == (None, 1)
    with pytest.raises(RuntimeError, match="over"):
        game.play(0)


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_copies_and_views_are_untouched_by_later_moves(duplicate):
    game = game_after(Fire((1, 1)))
    twin, view = duplicate(game), game.view(1)
    event = game.play(Fire((0, 0)))
    assert (len(twin.events), len(view.events), view.enemy_waters.fired.sum()) == (1, 1, 0)
    assert twin.play(Fire((0, 0))) == event


@pytest.mark.parametrize(
    ("options", "move", "action"),
    [
        ({}, Fire((1, 6)), 16),
        ({}, Ping((1, 6)), 116),
        ({}, Reposition(0, (1, 6, "H")), 216),
        ({}, Reposition(4, (9, 9, "V")), 1199),
        ({"sonar": False}, Reposition(0, (1, 6, "V")), 216),
        ({"cols": 7}, Ping((1, 6)), 83),
    ],
)
def test_actions_are_numbered_by_plane_row_and_column(options, move, action):
    assert encode_action(Rules(**options), move) == action
    assert decode_action(Rules(**options), action) == move


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (Fire((4, 0)), "row must be a whole number from 0 to 3"),
        (Fire("B2"), "needs a cell"),
        (Ping((0, 0)), "no sonar"),
        (Reposition(2, (0, 0, "H")), "ship must be"),
        (Reposition(0, (0, 0, "D")), "needs a placement"),
        (100, "from 0 to 99"),
    ],
)
def test_a_move_outside_the_action_space_raises_and_changes_nothing(move, message):
    game = game_after(sonar=False)
    with pytest.raises(ValueError, match=message):
        game.play(move)
    assert (game.player, game.events) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fleets": None}, "two fleets"),
        ({"first": 2}, "first must be"),
        ({"first": 1, "solo": True}, "first must be"),
        ({"seed": 1.0}, "A seed must be"),
    ],
)
def test_a_bad_game_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Game(**arguments)
