"""How the posterior agent plays, and that the agents built here are legal under every option."""

import subprocess
import sys

import numpy as np
import pytest

from salvo_gym import Fire, Game, Ping, Reposition, Rules, decode_action, encode_action, make_agent
from salvo_gym.agents.adaptive import AdaptiveAgent
from salvo_gym.agents.brain.agent import WEIGHT_COUNT, Brain
from salvo_gym.agents.inference.scenario import new_uncleared
from salvo_gym.agents.maximin import MaximinAgent, batches
from salvo_gym.agents.posterior import PosteriorAgent, belief, heat_map
from salvo_gym.agents.posterior.belief import Effort, Prior, infer
from salvo_gym.agents.posterior.endgame import expected_misses
from salvo_gym.agents.posterior.lattice import best_lattice
from salvo_gym.arena import evaluate
from tests.variants import BOARDS, every_option, house_rules, wander


def play(game, *agents):
    while game.winner is None:
        game.play(agents[game.player].act(game.view(game.player)))
    return game.events


def assert_legal_duels(rules, games):
    *_, adaptive, brain = search_agents(rules)
    result = evaluate(adaptive, brain, rules=rules, games=games, among="validation")
    assert result.illegal_actions == result.tally.opponent_illegal_actions == 0


@pytest.mark.parametrize("board", ["tiny", "full", "tall", "mini"])
def test_no_move_is_illegal_under_any_option(board):
    for rules in every_option(board):
        assert_legal_duels(rules, games=2)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(**BOARDS["two-words"], sonar=3, volley=True),
        Rules(**BOARDS["wide"], sunk_report="flag"),
        Rules(rows=26, cols=26, fleet=(26, 9, 3, 2)),
    ],
    ids=["two-words", "wide", "26x26"],
)
def test_no_move_is_illegal_on_a_large_board(rules):
    assert_legal_duels(rules, games=1)


def test_it_takes_over_a_tangled_game_with_the_largest_fleet():
    rules = Rules(**BOARDS["largest"], sunk_report="flag")
    game, rng = Game(rules, seed=0, first=1), np.random.default_rng(0)
    while game.view(0).turns < 150 or game.player == 1:
        game.play(wander(rules, game.view(game.player).action_mask, rng, illegal=0))
    view = game.view(0)

    assert view.action_mask[encode_action(rules, PosteriorAgent().act(view))]
    assert heat_map(view)[view.enemy_waters.contacts] == pytest.approx(1)


def test_a_move_has_bounded_work_when_samples_keep_dying_out(monkeypatch):
    rules = Rules(26, 26, (5, 4, 3, 3, 2) * 4, sunk_report="flag")
    game, hard = Game(rules, seed=2), make_agent("hard")
    for _ in range(259):
        game.play(hard.act(game.view(game.player)))
    view, solve, particles = game.view(game.player), belief._solve, []
    monkeypatch.setattr(
        belief, "_solve", lambda *given: particles.append(given[2]) or solve(*given)
    )

    assert view.action_mask[encode_action(rules, PosteriorAgent().act(view))]
    assert 0 < sum(particles) < 2000


def search_agents(rules):
    brain = Brain(np.random.default_rng(rules.action_count).normal(size=WEIGHT_COUNT))
    return PosteriorAgent(40, 200), MaximinAgent(4), AdaptiveAgent(40, 200), brain


@pytest.mark.parametrize(
    "rules", [*house_rules("dots", 6), *house_rules("strip", 6), Rules.of("sea-battle")]
)
def test_house_rules_are_played_legally_and_water_by_rule_is_left_alone(rules):
    agents = search_agents(rules)
    for seed, pair in enumerate((agents[:2], agents[2:])):
        game = Game(rules, seed)
        while game.winner is None:
            view = game.view(game.player)
            action = encode_action(rules, pair[game.player].act(view))
            assert view.action_mask[action]
            assert action >= rules.cells or not view.enemy_waters.ruled_out.flat[action]
            game.play(action)


@pytest.mark.parametrize("agent", [PosteriorAgent(), MaximinAgent()], ids=["posterior", "maximin"])
@pytest.mark.parametrize(
    ("options", "enemy_moves", "dodges"),
    [
        ({}, [Fire((0, 0)), Fire((0, 1))], False),
        ({}, [Fire((0, 0)), Fire((0, 1)), Fire((0, 2))], True),
        ({"volley": 2}, [Fire((0, 0)), Fire((5, 5))], False),
        ({"volley": 2}, [Fire((0, 0)), Fire((0, 1))], True),
        ({"extra_shot": True}, [Fire((5, 5))], False),
        ({"extra_shot": True}, [Ping((1, 4))], True),
    ],
)
def test_it_dodges_once_the_enemy_could_win_in_a_turn(agent, options, enemy_moves, dodges):
    rules = Rules(rows=6, cols=6, fleet=(4,), **options)
    game, waits = Game(rules, fleets=([(0, 0, "H")], [(0, 0, "H")]), first=1), iter(range(6))
    for move in enemy_moves:
        while game.player == 0:
            game.play(Fire((5, next(waits))))
        game.play(move)
    action = encode_action(rules, agent.act(game.view(0)))
    assert isinstance(decode_action(rules, action), Reposition) == dodges


def test_a_game_reproduces():
    games = [play(Game("mini", 3), PosteriorAgent(), make_agent("posterior")) for _ in range(2)]
    assert games[0] == games[1]


@pytest.mark.parametrize("byte", [0x01, 0xFF])
def test_a_game_does_not_depend_on_what_the_memory_held(monkeypatch, byte):
    def game_with(byte):
        def filled(struct, rules):
            array = new_uncleared(struct, rules)
            array.view(np.uint8)[:] = byte
            return array

        for module in (belief, batches):
            monkeypatch.setattr(module, "new_uncleared", filled)
        batches._opening.cache_clear()
        rules = Rules.of("mini", placement=True, sunk_report="flag")
        return play(Game(rules, 3), PosteriorAgent(), MaximinAgent())

    assert game_with(byte) == game_with(0)


def test_it_beats_hard():
    result = evaluate("posterior", "hard", games=60, among="validation")
    assert result.win_rate_ci95[0] > 0.6


def test_it_opens_with_a_ping_and_fires_when_it_has_none():
    assert isinstance(PosteriorAgent().act(Game(first=0).view(0)), Ping)
    assert isinstance(PosteriorAgent().act(Game("classic", first=0).view(0)), Fire)


def test_it_dodges_when_one_shot_from_defeat_and_no_sooner():
    rules = Rules(rows=6, cols=6, fleet=(2, 2), sonar=False)
    game = Game(rules, fleets=([(0, 0, "H"), (3, 3, "V")], None), first=1)
    dodges = []
    for own, enemy in [((5, 0), (0, 0)), ((5, 1), (0, 1)), ((5, 2), (3, 3))]:
        game.play(Fire(enemy))
        action = encode_action(rules, PosteriorAgent().act(game.view(0)))
        dodges.append(isinstance(decode_action(rules, action), Reposition))
        game.play(Fire(own))
    assert dodges == [False, False, True]


@pytest.mark.parametrize("sunk_report", ["cells", "flag"])
def test_the_look_ahead_counts_misses(sunk_report):
    # A 3-ship in two rows of 3: a shot misses half the time, and then its place is known.
    rules = Rules(rows=2, cols=3, fleet=(3,), sunk_report=sunk_report)
    assert misses_after_each_shot(rules) == pytest.approx([0.5] * 6)
    # A 2-ship on 2x2. After a miss one more is an even chance; after a hit, just one is.
    rules = Rules(rows=2, cols=2, fleet=(2,), sunk_report=sunk_report)
    assert misses_after_each_shot(rules) == pytest.approx([0.5 * 1.5 + 0.5 * 0.5] * 4)


def misses_after_each_shot(rules):
    opening = infer(Game(rules).view(0), Prior(), Effort(100, 100), 0)
    lattice = best_lattice(rules, opening.chances)
    return expected_misses(opening, np.zeros(rules.cells, bool), np.arange(rules.cells), lattice)


def test_its_heat_map_works_out_of_turn_and_after_the_end():
    game, agent = Game("mini", 1, first=1), PosteriorAgent()
    assert agent.act(game.view(0)) == 0
    assert agent.heat_map(game.view(0)).sum() == pytest.approx(7)
    play(game, agent, agent)
    assert not agent.heat_map(game.view(game.winner)).any()
    assert 0 < agent.heat_map(game.view(1 - game.winner)).max() <= 1


@pytest.mark.parametrize("budget", [{"samples": 0}, {"samples": 1.5}, {"listed": 10**9}])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(ValueError, match=next(iter(budget))):
        PosteriorAgent(**budget)


def test_nothing_here_loads_torch():
    modules = "salvo_gym.agents.maximin, salvo_gym.agents.adaptive, salvo_gym.training.evolution"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
