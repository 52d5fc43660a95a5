"""A view's history and its information-state tensor say what its events do."""

import numpy as np
import pytest

from salvo_gym import Fire, Games, Ping, Reposition, Rules, Views, encode_action
from salvo_gym.engine.fleets import decode_placement, ship_cells
from salvo_gym.engine.recall import information_state_channels, most_events
from tests.variants import wander

SMALL = Rules(rows=3, cols=4, fleet=(3, 1, 2))
VARIANTS = [
    SMALL,
    Rules.of(SMALL, placement=True, sunk_report="flag", volley=True),
    Rules.of(SMALL, sonar=False, reposition=False),
]
KINDS = ["miss", "hit", "sunk", "sonar", "reposition", "pass"]


def views_of_some_games(rules):
    """Both players' views at every stage, in one batch."""
    games, rng, batches = Games(rules, 3), np.random.default_rng(0), []
    while (games.players >= 0).any():
        batches += [games.views(0), games.views(1)]
        games.step([wander(rules, mask, rng) for mask in games.action_masks])
    return Views.concatenate(batches)


def action_of(rules, event):
    if "cell" in event:
        return encode_action(rules, {"fire": Fire, "sonar": Ping}[event["move"]](event["cell"]))
    return encode_action(rules, Reposition(event["ship"], event["to"])) if "to" in event else -1


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_the_history_has_the_events_and_no_secret(rules):
    views = views_of_some_games(rules)
    history = views.history
    for row, view in enumerate(views):
        assert history.lengths[row] == len(view.events)
        for numbers in (history.kinds, history.actions, history.ships, history.placements):
            assert (numbers[row, len(view.events) :] == -1).all()
        for move, event in enumerate(view.events):
            own, kind, action, ship, placement, found = (array[row, move] for array in history)
            assert own == (event["player"] == view.player)
            assert KINDS[kind] == event.get("result", event["move"])
            assert action == action_of(rules, event)
            assert ship == event.get("ship", -1)
            assert (placement == -1) == (ship == -1)
            if "cells" in event:
                cells = ship_cells(decode_placement(rules, placement), rules.fleet[ship])
                assert list(map(list, cells)) == event["cells"]
            finds = np.argwhere(found) - 1 + event.get("cell", 0)
            assert finds.tolist() == event.get("found", [])


def tensor_by_the_manual(view):
    channels, rules = information_state_channels(view.rules), view.rules
    tensor = np.zeros((len(channels), rules.rows, rules.cols), np.float32)
    everywhere = list(np.ndindex(rules.rows, rules.cols))

    def mark(name, cells, value=1):
        for row, col in cells:
            tensor[channels[name], row, col] = value

    mark("player_1", everywhere, view.player)
    mark("own_start" if view.first == view.player else "enemy_start", everywhere)
    for name, fleet in (("placed", view.opening_fleet), ("ship", view.fleet)):
        for ship, placement in enumerate(fleet):
            mark(f"{name}_{ship}", ship_cells(placement, rules.fleet[ship]))
    repositions = [0, 0]
    for number, event in enumerate(view.events, 1):
        side = "own" if event["player"] == view.player else "enemy"
        order = number / most_events(rules, solo=view.solo)
        if event["move"] == "fire":
            mark(f"{side}_shot_order", [event["cell"]], order)
            mark(f"{side}_shot_{event['result']}", [event["cell"]])
            mark(f"{side}_sank_{event.get('ship')}", event.get("cells", []))
        elif event["move"] == "sonar":
            period = repositions[1 - event["player"]]
            mark(f"{side}_ping_order_{period}", [event["cell"]], order)
            mark(f"{side}_found_{period}", event["found"])
        elif event["move"] == "reposition":
            mark(f"{side}_reposition_order", everywhere, order)
            repositions[event["player"]] = 1
    return tensor


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_the_information_state_tensor_has_each_move_at_its_cell(rules):
    views = views_of_some_games(rules)
    for view, tensor in zip(views, views.information_state_tensors, strict=True):
        assert (tensor == tensor_by_the_manual(view)).all()
