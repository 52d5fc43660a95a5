"""Seeded games, played in the engine and in the oracle at once."""

from collections import Counter

import numpy as np
import pytest

from salvo_gym import Game, Games, Rules
from salvo_gym.engine.channels import channel_names
from tests.oracle import Oracle
from tests.variants import BOARDS, ROOMY_BOARDS, every_option, house_rules, wander

CHART_GRIDS = (
    *("fired", "misses", "hits", "sunk", "scanned", "contacts"),
    *("stale_hits", "stale_scanned", "stale_contacts"),
)


def assert_same_chart(chart, oracle, attacker):
    evidence = oracle.evidence(attacker)
    for name in CHART_GRIDS:
        assert np.array_equal(getattr(chart, name), oracle.grid(getattr(evidence, name))), name
    assert np.array_equal(chart.ruled_out, oracle.grid(oracle.ruled_out(attacker)))
    assert chart.ships_left == len(oracle.rules.fleet) - evidence.sinkings
    assert chart.named_sunk == tuple(sorted(evidence.named_sunk))
    assert chart.has_moved == evidence.has_moved


def assert_same_view(view, oracle):
    player, rules = view.player, view.rules
    assert np.array_equal(view.action_mask, oracle.mask(player))
    assert np.array_equal(view.observation, oracle.observation(player, channel_names(rules)))
    assert view.events == oracle.events_seen_by(player)
    assert list(view.fleet) == oracle.fleets[player]
    assert np.flatnonzero(view.afloat).tolist() == oracle.afloat(player)
    assert (view.placing, view.winner) == (oracle.is_placing(player), oracle.winner)
    assert view.turns == oracle.turns[player]
    assert view.shots_left == (oracle.shots_left if player == oracle.player else 0)
    for pings_left, pinger in ((view.pings_left, player), (view.enemy_pings_left, 1 - player)):
        used = oracle.evidence(pinger).pings
        assert pings_left == (None if rules.sonar is True else rules.sonar - used)
    assert_same_chart(view.enemy_waters, oracle, player)
    assert_same_chart(view.own_waters, oracle, 1 - player)


def oracle_of(game):
    seeded = Game(Rules.of(game.rules, placement=False), game.seed).fleets
    return Oracle(game.rules, game.fleets, game.first, game.solo, seeded)


def play_both(rules, seed, *, solo=False, illegal=0.05, compare_every=1):
    """Play a whole game in both, compare as it goes, and count the kinds of event."""
    game, rng = Game(rules, seed, solo=solo), np.random.default_rng(seed)
    oracle = oracle_of(game)
    while game.player is not None:
        action = wander(rules, game.view(game.player).action_mask, rng, illegal)
        event = game.play(action)
        assert event == oracle.play(action)
        assert (game.player, game.winner) == (oracle.player, oracle.winner)
        is_turning_point = game.player is None or event["move"] in ("reposition", "place")
        if is_turning_point or rng.integers(compare_every) == 0:
            assert_same_view(game.view(0), oracle)
            assert_same_view(game.view(1), oracle)
    assert game.events == oracle.events
    return Counter(event.get("result", event["move"]) for event in oracle.events)


@pytest.mark.parametrize(("board", "compare_every"), [("tiny", 1), ("full", 1), ("tall", 2)])
def test_small_boards_under_every_option(board, compare_every):
    seen = Counter()
    for seed, rules in enumerate(every_option(board)):
        seen += play_both(rules, seed, compare_every=compare_every)
    assert {"hit", "sunk", "sonar", "pass"} <= set(seen)


@pytest.mark.parametrize("board", ["mini", "one-word", "standard", "two-words", "wide"])
def test_larger_boards(board):
    seen = Counter()
    for seed, rules in enumerate(every_option(board)[::3]):
        seen += play_both(rules, seed, compare_every=20)
    assert set(seen) == {"miss", "hit", "sunk", "sonar", "reposition", "pass"}


@pytest.mark.parametrize("board", ROOMY_BOARDS)
def test_house_rules_alone_and_mixed(board):
    seen = Counter()
    for seed, rules in enumerate(house_rules(board)[:: 3 if board == "wide" else 1]):
        seen += play_both(rules, seed, compare_every=max(rules.cells // 8, 1))
    assert set(seen) == {"miss", "hit", "sunk", "sonar", "reposition", "pass"}


def test_sea_battle():
    seen = play_both(Rules.of("sea-battle", placement=True), seed=0, compare_every=20)
    assert seen["sunk"] >= 10


def test_placing_with_slips_and_dead_ends():
    for seed in range(40):
        play_both(Rules(**BOARDS["full"], placement=True), seed, illegal=0.1)


def test_a_batch_with_resets_plays_each_game_as_the_oracle_does():
    for seed, rules in enumerate(house_rules("dots")):
        games, rng = Games(rules, 3, seed), np.random.default_rng(seed)
        oracles = [oracle_of(Game(rules, own_seed)) for own_seed in games.seeds]
        for step in range(40):
            masks, views = games.action_masks, games.views()
            assert np.array_equal(games.observations, views.observations)
            actions = [wander(rules, mask, rng) for mask in masks]
            for oracle, view, mask in zip(oracles, views, masks, strict=True):
                assert view.player == (oracle.player or 0)
                assert np.array_equal(mask, oracle.mask(view.player))
                assert view.events == oracle.events_seen_by(view.player)
            was_live = games.players >= 0
            rewards = games.step(actions)
            for index, oracle in enumerate(oracles):
                if was_live[index]:
                    oracle.play(actions[index])
                ending = {None: [0, 0], 0: [1, -1], 1: [-1, 1]}[oracle.winner]
                assert rewards[index].tolist() == (ending if was_live[index] else [0, 0])
                assert games.events(index) == oracle.events
            if step % 5 == 0:
                ended = np.flatnonzero(games.players < 0)
                games.reset(games.players < 0)
                for index in ended:
                    oracles[index] = oracle_of(Game(rules, int(games.seeds[index])))


def test_the_largest_board_and_fleet():
    seen = play_both(Rules(**BOARDS["largest"], volley=True), seed=0, compare_every=500)
    assert seen["sunk"] >= 20


def test_solo_play_has_no_reposition():
    seen = Counter()
    for seed, rules in enumerate(every_option("tall")):
        if not rules.volley:
            seen += play_both(rules, seed, solo=True, illegal=0.2)
    assert set(seen) == {"miss", "hit", "sunk", "sonar", "pass"}


def test_games_that_passes_decide():
    games = [play_both(rules, 1, illegal=1) for rules in every_option("full")]
    assert sum(seen["sunk"] < 3 for seen in games) > 10
