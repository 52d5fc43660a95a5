import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from salvo_gym import Game, Games, Reposition, Rules, SalvoAI
from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.checkpoint import load_agent, save_agent
from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.shapes import PlacementShape, TowerShape
from salvo_gym.arena import evaluate
from salvo_gym.engine.fleets import check_fleet

MINI = Rules.of("mini")
SMALL = PlacementShape(width=8, neighbours=3, surveys=1, searchers=2, cell_bias=True)
DESCRIBING = PlacementShape(width=8, placement_units=4, cover_rounds=4, hunter=True)


def random_network(rules, shape=SMALL):
    torch.manual_seed(0)
    network = new_network(rules, shape)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter += 0.05 * torch.randn_like(parameter)
            if name in ("timing.bias", "timing.4.bias"):
                parameter += 4  # So that it often repositions.
    return network


def midgame(count, rules=MINI, moves=8):
    games = Games(rules, count, seed=3)
    for _ in range(moves):
        games.step(SalvoAI().act_batch(games.views()))
    return games.views()


def moves_in_midgame(copies):
    views = midgame(1).select([0] * copies)
    seen, legal = torch.tensor(views.observations), torch.tensor(views.action_masks)
    return MoveDistribution(random_network(MINI), seen, legal), views.action_masks[0]


@torch.no_grad()
def test_the_two_steps_make_one_distribution_over_the_legal_actions():
    moves, mask = moves_in_midgame(1)
    chances = moves.flat_log_probs()[0].exp().numpy()
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    assert np.array_equal(chances > 0, mask)


@torch.no_grad()
def test_samples_follow_the_log_probabilities_that_ppo_is_given():
    moves, mask = moves_in_midgame(1500)
    actions, destinations = moves.choose(torch.rand(1500, 2))
    flat = moves_in_midgame(1)[0].flat_log_probs()[0]
    log_probs, _ = moves.evaluate(actions, with_destinations=True)
    assert torch.allclose(log_probs.total(), flat[actions], atol=1e-4)
    assert torch.allclose(log_probs.destination, destinations, atol=1e-4)
    expected = flat.double().exp().numpy().reshape(-1, 36).sum(axis=1)
    seen = np.bincount(actions // 36, minlength=len(expected))
    assert mask[actions].all()
    seen, expected = seen[expected > 0], expected[expected > 0]
    assert chisquare(seen, 1500 * expected / expected.sum()).pvalue > 0.001


@pytest.mark.parametrize("draw", [0.0, 1 - 2**-24])
@torch.no_grad()
def test_the_most_extreme_draws_are_legal(draw):
    moves, mask = moves_in_midgame(1)
    assert mask[moves.choose(torch.full((1, 2), draw))[0].item()]


@pytest.mark.parametrize("greedy", [True, False])
@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({}, TowerShape(body="mlp", width=4)),
        ({"touching": False, "placement": True}, TowerShape(encoding="compact", width=4)),
        ({"sonar": 2, "volley": True, "cols": 4}, SMALL),
        ({"sonar": False, "sunk_report": "flag", "volley": 2}, SMALL),
        ({"reposition": False, "placement": True, "extra_shot": True}, SMALL),
        ({"fleet": (5, 1, 1), "rows": 3, "touching": False, "placement": True}, SMALL),
        ({"sonar": False, "sunk_report": "flag", "volley": 2, "cols": 4}, DESCRIBING),
        ({"fleet": (5, 1, 1), "rows": 3, "touching": False, "placement": True}, DESCRIBING),
    ],
)
def test_any_network_plays_any_rules_legally(options, shape, greedy):
    rules = Rules.of("mini", **options)
    agent = PPOAgent(random_network(rules, shape), greedy=greedy)
    assert evaluate(agent, "medium", rules=rules, games=8).illegal_actions == 0


def test_a_network_that_places_does_so_under_rules_without_placing():
    placer = PPOAgent(random_network(Rules.of("mini", placement=True)), greedy=False)
    fleets = placer.place_fleets(MINI, [1, 2, 3])
    assert fleets == [placer.place_fleet(MINI, seed) for seed in (1, 2, 3)]
    assert len({check_fleet(MINI, fleet) for fleet in fleets}) == 3
    assert placer.place_fleet(placer.network.rules, 1) is None
    assert not hasattr(PPOAgent(random_network(MINI), greedy=True), "place_fleet")


def test_a_fixed_fleet_is_saved_and_placed_on_its_own_board(tmp_path):
    fleet = ((0, 0, "H"), (2, 0, "H"), (4, 0, "V"))
    save_agent(PPOAgent(random_network(MINI), greedy=True, fleet=fleet), tmp_path)
    agent = load_agent(tmp_path)
    assert (agent.place_fleet(MINI, 0), agent.place_fleet(Rules(), 0)) == (fleet, None)


def test_a_network_for_other_rules_shares_its_weights():
    agent, other = PPOAgent(random_network(MINI), greedy=True), Rules(rows=5, cols=9, fleet=(4, 2))
    view = midgame(1, other)[0]
    before = agent.heat_map(view)
    with torch.no_grad():
        agent.network.seeker.head.weight += 1
    rebuilt = new_network(other, SMALL)
    rebuilt.load_state_dict(agent.network.state_dict())
    assert np.array_equal(agent.heat_map(view), PPOAgent(rebuilt, greedy=True).heat_map(view))
    assert not np.allclose(agent.heat_map(view), before)


def test_with_even_scores_a_placement_layer_counts_placements():
    rules = Rules(rows=2, cols=3, fleet=(2,), sonar=False, reposition=False)
    game = Game(rules, fleets=(None, [(1, 0, "H")]), solo=True)
    game.play(0)
    network = new_network(rules, PlacementShape(depth=1))
    torch.nn.init.zeros_(network.seeker.tower.layers[0].score.weight)
    belief = network(torch.tensor(game.view(0).observation)[None]).belief
    assert belief.exp()[0].tolist() == pytest.approx(np.array([0, 2, 2, 1, 3, 2]) / 5, abs=2e-3)


def test_the_hunter_alone_seeks_a_last_ship_after_a_dodge():
    rules = Rules(rows=3, cols=4, fleet=(2, 2), sonar=False)
    game = Game(rules, fleets=([(0, 0, "H"), (1, 0, "H")],) * 2, first=0)
    seen = [game.view(0).observation]
    for moves in ([0, Reposition(1, (2, 2, "H")), 11], [1, 10]):  # A dodge, and then a sinking.
        for move in moves:
            game.play(move)
        seen.append(game.view(0).observation)
    network, seen = random_network(rules, DESCRIBING), torch.tensor(np.stack(seen))
    before = network(seen).attacks
    torch.nn.init.ones_(network.hunter.head.weight)
    assert (network(seen).attacks != before).any(1).tolist() == [False, False, True]


@pytest.mark.parametrize("shape", [SMALL, DESCRIBING])
@pytest.mark.parametrize("greedy", [True, False])
def test_an_agent_moves_the_same_alone_and_in_a_batch(greedy, shape):
    views, agent = midgame(16, moves=14), PPOAgent(random_network(MINI, shape), greedy=greedy)
    actions = agent.act_batch(views)
    assert actions.tolist() == [agent.act(view) for view in views]
    assert len(set(actions.tolist())) > 4


@pytest.mark.parametrize("greedy", [True, False])
@pytest.mark.parametrize("moves", [0, 12])
def test_its_probabilities_are_those_of_what_it_plays(greedy, moves):
    agent = PPOAgent(random_network(MINI), greedy=greedy)
    views = midgame(6, Rules.of("mini", placement=True), moves)
    chances = agent.action_probabilities(views)
    played = chances[np.arange(6), agent.act_batch(views)]
    assert chances.sum(axis=1) == pytest.approx(np.ones(6), abs=1e-5)
    assert not chances[~views.action_masks].any()
    assert (played > 0).all()
    assert (played == 1).all() == (greedy or moves == 0)
