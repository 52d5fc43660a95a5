"""Self-play closes the gap, under any rules, and resumes."""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3.common.utils import set_random_seed

from salvo_gym import Games, Rules
from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.checkpoint import load_agent, read_description
from salvo_gym.agents.neural.shapes import PlacementShape
from salvo_gym.agents.neural.tensor_files import load_tensors
from salvo_gym.arena import evaluate
from salvo_gym.engine.fleets import ship_cells
from salvo_gym.solver import Solver
from salvo_gym.training import exploit_solo
from salvo_gym.training.learner import starting_network
from salvo_gym.training.losses import Term, descend
from salvo_gym.training.recipe import load_recipe
from salvo_gym.training.running.folder import stored_recipe
from salvo_gym.training.running.trainer import RunOptions, run_recipe
from salvo_gym.training.sb3.hiding import hiding_labels
from salvo_gym.training.self_play.dodge_loss import dodge_loss, turns_wasted
from salvo_gym.training.self_play.hard_fleets import HardFleets
from salvo_gym.training.self_play.hunt_loss import hunt_loss, simulate_hunts
from salvo_gym.training.self_play.rollouts import EPISODES_PER_GAME, is_after_dodge, joined, play
from salvo_gym.training.self_play.team import Team
from salvo_gym.training.self_play.workers import start_self_play

SAMPLE = Path(__file__).parents[1] / "samples" / "run-3"


def short(options, steps, **tables):
    recipe = load_recipe("self-play").changed(
        rules="3x4",
        options=options,
        network={"width": 8, "depth": 2},
        ppo={"steps": steps, "envs": 128, "batch_size": 256},
        validation={"every": steps, "games": 20},
    )
    return recipe.changed(**tables)


def log_of(run):
    return list(csv.DictReader((run / "progress.csv").read_text().splitlines()))


def test_the_hider_learns_what_a_seeker_that_stands_still_finds_late(tmp_path):
    tables = {"ppo": {"learning_rate": 1e-4}, "self_play": {"hider_rate": 100, "hard_share": 0}}
    recipe = short({"rows": 2, "fleet": [2]}, 30_000, **tables)
    agent = load_agent(run_recipe(recipe, tmp_path, RunOptions()).checkpoint)
    solver = Solver(recipe.game_rules)
    turns = solver.turns(agent)
    assert turns @ solver.mix(agent) > (turns.mean() + turns.max()) / 2


def test_the_seeker_learns_and_the_best_weights_have_the_logged_gap(tmp_path):
    recipe = short({"rows": 2, "fleet": [2]}, 80_000, validation={"games": 200})
    trained = run_recipe(recipe, tmp_path, RunOptions())
    fresh = PPOAgent(new_network(recipe.game_rules, recipe.network), greedy=False)
    before, after = exploit_solo(fresh), exploit_solo(trained.checkpoint)
    assert after.worst - after.value < (before.worst - before.value) / 2
    logged = [float(row["gap"]) for row in log_of(tmp_path) if row["gap"]]
    assert -trained.score == pytest.approx(after.gap) == min(logged)
    assert "had a gap of" in str(trained)


@pytest.mark.parametrize(
    "options",
    [
        {"sonar": True, "reposition": True},
        {"volley": True, "sunk_report": "flag"},
        {"volley": True, "reposition": True, "sunk_report": "flag", "fleet": [2]},
        {"sonar": 1, "extra_shot": True, "touching": False, "fleet": [2, 1]},
    ],
    ids=str,
)
def test_it_trains_under_any_rules(options, tmp_path):
    recipe = short(options, 2000, ppo={"envs": 32})
    agent = load_agent(run_recipe(recipe, tmp_path, RunOptions()).checkpoint)
    assert evaluate(agent, "easy", games=8).illegal_actions == 0
    assert hasattr(agent, "win_chance") == ("sonar" not in options or "reposition" in options)


def test_it_learns_the_hunt_without_any_bonus_for_entropy(tmp_path):
    options = {"sonar": True, "reposition": True, "fleet": [2]}
    recipe = short(options, 2000, ppo={"envs": 32, "entropy": 0}, self_play={"temperature": 0})
    run_recipe(recipe, tmp_path, RunOptions())
    losses = [float(row["hunt_loss"]) for row in log_of(tmp_path) if row["hunt_loss"]]
    assert losses
    assert np.isfinite(losses).all()


def test_an_episode_costs_its_turns_and_a_shot_at_a_contact_needs_no_network():
    games = Games("3x4-sonar", 64, hide_and_seek=True)
    rollout = play(new_network(games.rules, PlacementShape()), games, contact_share=1)
    turns = games.turns[:, 0].tolist()
    assert rollout.costs[::EPISODES_PER_GAME].tolist() == turns
    episodes = joined(rollout.attacks + rollout.contacts).episodes
    assert episodes.bincount()[::EPISODES_PER_GAME].tolist() == turns
    assert all(made.labels.gather(1, made.choices[:, None]).all() for made in rollout.contacts)


def test_an_early_dodge_moves_a_damaged_ship():
    games = Games(Rules.of("mini", placement=True), 32)
    network = new_network(games.rules, PlacementShape(width=4, depth=1))
    torch.nn.init.constant_(network.timing.bias, -30)  # It never dodges of its own accord.
    assert not play(network, games.copy()).dodgers
    rollout = play(network, games, early_dodges=0.6)
    dodgers = rollout.dodgers
    assert not any(made.choices.any() for made in rollout.timings)
    assert sum(len(views) for views, _ in dodgers) > 32
    for views, actions in dodgers:
        for view, ship in zip(views, games.rules.actions.placement_of(actions)[0], strict=True):
            cells = ship_cells(view.fleet[ship], games.rules.fleet[ship])
            assert any(view.own_waters.hits[cell] for cell in cells)


@pytest.mark.parametrize(("sonar", "rows"), [(False, 3), (True, 7)])
def test_the_hunt_loss_shortens_the_longest_wait_for_a_ship_that_has_dodged(sonar, rows):
    set_random_seed(0)
    rules = Rules(rows=rows, cols=5, fleet=(2,), sonar=sonar, placement=True)
    network = new_network(rules, PlacementShape(width=8, depth=2))
    views, actions = play(network, Games(rules, 16), early_dodges=1).dodgers[0]

    def first_dodge(times):
        rows = np.zeros(times, np.int64)
        return [(views.select(rows), actions[rows])]

    def longest_wait():
        labels = hiding_labels(first_dodge(400), PPOAgent(network, greedy=False), 400)
        return (labels.turns * labels.allowed).mean(0).max()

    before, optimizer = longest_wait(), torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(25):
        moves = simulate_hunts(network, first_dodge(4), 4, temperature=0.3)
        for _ in range(2):
            loss = hunt_loss(network, moves.sample(128, network.device), 0, 0)
            descend(optimizer, {"hunt_loss": Term(1, loss)}, defaultdict(list))
    assert longest_wait() < 0.9 * before


def test_until_a_dodge_an_episode_costs_what_it_would_have_without_one():
    games = Games(Rules(rows=4, cols=4, fleet=(2,), sonar=False, placement=True), 64)
    network = new_network(games.rules, PlacementShape(width=4, depth=1))
    torch.nn.init.constant_(network.timing.bias, -30)
    for weights in network.attack_critic.parameters():
        torch.nn.init.zeros_(weights)  # It forecasts that no more turns are wasted.
    rollout = play(network, games, early_dodges=1)
    attacks = joined(rollout.attacks)
    is_hit = attacks.labels.gather(1, attacks.choices[:, None])[:, 0] > 0
    is_first_hit = is_hit & ~is_after_dodge(attacks.episodes)
    least_costs = torch.zeros_like(rollout.costs)
    least_costs[attacks.episodes[is_first_hit]] = attacks.least_costs[is_first_hit]
    after_dodge = joined(rollout.dodges).episodes
    before_dodge = after_dodge - 1
    assert len(after_dodge) > 64
    assert rollout.costs[before_dodge].tolist() == least_costs[before_dodge].tolist()
    assert (rollout.costs[after_dodge] > rollout.costs[before_dodge]).all()


def test_a_seeker_that_knows_the_dodge_looks_at_its_likeliest_hideout_first():
    torch.manual_seed(0)
    board = new_network(Rules(rows=3, cols=12, fleet=(2,)), PlacementShape()).board
    chances = torch.zeros(2, 72)
    chances[:, [36, 41, 47]] = torch.tensor([[0.6, 0.3, 0.1], [0.1, 0.6, 0.3]])  # Far apart.
    assert turns_wasted(board, 0, chances)[:, [36, 41, 47]].tolist() == [[1, 2, 3], [3, 1, 2]]


def test_the_dodge_loss_makes_a_ship_last_longer_against_a_seeker_that_knows_it():
    set_random_seed(0)
    rules = Rules(rows=7, cols=7, fleet=(2,), placement=True)
    network = new_network(rules, PlacementShape(width=8, placement_units=4, cover_rounds=12))
    network.hiding_sharpness.fill_(0)
    dodges = joined(play(network, Games(rules, 8), early_dodges=1).dodges)

    @torch.no_grad()
    def turns():
        moves = network.destinations(dodges.observations, dodges.labels, dodges.allowed)
        chances = moves.log_probs.exp()
        return (chances * turns_wasted(network.board, 0, chances)).sum(1).mean()

    before, optimizer = turns(), torch.optim.Adam(network.parameters(), 1e-2)
    for _ in range(40):
        descend(optimizer, {"dodge_loss": Term(1, dodge_loss(network, dodges))}, defaultdict(list))
    assert turns() > 1.1 * before


def test_a_later_run_that_uses_the_hiding_forecast_starts_from_the_same_dodge():
    recipe = short({"reposition": True}, 10**6, ppo={"envs": 16})
    start = starting_network(recipe.changed(start="ppo-hard"))
    learner = start_self_play(recipe, start, torch.device("cpu"))
    learner.begin()
    learner.learn_one_rollout()
    network = learner.network
    dodges = joined(play(network, Games(network.rules, 8), early_dodges=1).dodges)
    before = network.destinations(dodges.observations, dodges.labels, dodges.allowed).log_probs
    network.hiding_sharpness.fill_(4)
    after = network.destinations(dodges.observations, dodges.labels, dodges.allowed).log_probs
    torch.testing.assert_close(after, before, atol=0.02, rtol=0)


def test_only_some_rollouts_are_duels_and_those_teach_the_dodge():
    options = {"reposition": True}
    recipe = short(options, 10**6, ppo={"envs": 16}, self_play={"duel_every": 3})
    learner = start_self_play(recipe, None, torch.device("cpu"))
    learner.begin()
    logs = [learner.learn_one_rollout() for _ in range(4)]
    assert ["dodge_loss" in log for log in logs] == [True, False, False, True]


def test_a_row_of_the_log_has_the_losses_of_duels_whichever_rollout_it_follows(tmp_path):
    recipe = short({"reposition": True}, 2500, ppo={"envs": 16}, self_play={"duel_every": 2})
    run_recipe(recipe, tmp_path, RunOptions())
    _untrained, first, _, *_ = log_of(tmp_path)
    assert float(first["dodge_loss"]) < 0


def test_haste_teaches_the_seeker_to_prefer_a_likely_hit_to_a_ping():
    def share_of_hits(haste):
        options = {"rows": 4, "sonar": True, "reposition": True}
        tables = {"ppo": {"envs": 64}, "self_play": {"haste": haste, "duel_every": 1000}}
        learner = start_self_play(short(options, 10**6, **tables), None, torch.device("cpu"))
        learner.begin()
        return [learner.learn_one_rollout() for _ in range(12)][-1]["hit_chance"]

    assert share_of_hits(5) > 1.2 * share_of_hits(0)


def test_a_family_is_drawn_less_once_it_costs_less():
    torch.manual_seed(0)
    rules = Rules.of("mini", placement=True)
    archive = HardFleets(rules, Team())
    network = new_network(rules, PlacementShape(width=4, depth=1))

    def deal(count, most_share):
        games = Games(rules, count, hide_and_seek=True)
        dealt = archive.deal(games, most_share)
        is_placed = games.players == 0
        assert (dealt.episodes // EPISODES_PER_GAME).tolist() == np.flatnonzero(is_placed).tolist()
        return dealt.families

    assert len(deal(1000, 0.3)) == 0
    for _ in range(2):
        archive.search_if_due(network, 2)
    archive.record(torch.tensor([0, 1] * 2000), torch.tensor([0.0, 1.0] * 2000))
    easy, hard = deal(10_000, 0.3).bincount()
    assert hard > 5 * easy > 0
    assert len(deal(1000, 0.05)) == 50


@pytest.mark.parametrize(("rules", "searches"), [("3x4", 0), ("mini", 1)])
def test_it_searches_for_hard_fleets_only_where_there_are_too_many_to_list(rules, searches):
    recipe = short({}, 10**6, rules=rules, ppo={"envs": 4}, self_play={"search_every": 4})
    learner = start_self_play(recipe, None, torch.device("cpu"))
    learner.begin()
    for _ in range(2):
        learner.learn_one_rollout()
    assert learner.state["archive"].searches == searches


@pytest.mark.parametrize(
    "network", [{"body": "mlp"}, {"body": "convolutional"}, {"hideout_depth": 2}]
)
def test_towers_are_refused_by_name(network):
    recipe = load_recipe({"rules": "4x4", "network": network, "self_play": {}})
    with pytest.raises(ValueError, match="needs a placement network"):
        start_self_play(recipe, None, torch.device("cpu"))


def test_it_adds_its_own_parts_to_starting_weights_and_keeps_their_seeker():
    recipe = short({"reposition": True}, 1000, start="ppo-hard", network={"cover_rounds": 4})
    start = starting_network(recipe)
    network = start_self_play(recipe, start, torch.device("cpu")).network
    seen = torch.tensor(Games(recipe.game_rules, 2, solo=True).observations)
    assert network.shape.placement_units == recipe.network.placement_units > 0
    assert network.shape.cover_rounds == 4
    assert torch.equal(network.hunter.head.weight, start.seeker.head.weight)
    assert torch.allclose(network(seen).attacks, start(seen).attacks, atol=1e-5)


def test_a_half_finished_run_goes_on_with_its_average_and_its_archive(tmp_path):
    run = Path(shutil.copytree(SAMPLE, tmp_path / "run"))
    recipe, before = stored_recipe(run), log_of(run)
    assert int(before[-1]["steps"]) < recipe.ppo.steps
    run_recipe(recipe, run, RunOptions(resume=True))
    assert log_of(run)[: len(before)] == before
    assert read_description(run / "latest").training["steps"] >= recipe.ppo.steps
    old, new = (load_tensors(folder / "state.safetensors", "") for folder in (SAMPLE, run))
    assert torch.equal(old["network/archive.codes"][0], new["network/archive.codes"][0])
    head = "seeker.head.weight"
    shipped = load_agent(run / "latest").network.state_dict()[head]
    assert torch.equal(shipped, new[f"network/average.{head}"])
    assert not torch.equal(shipped, new[f"network/player.{head}"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"opponents": {"hard": 1}}, "no use for 'opponents'"),
        ({"imitation": {"steps": 5}}, "no use for 'imitation'"),
        ({"hiding": {"sharpness": 2}}, "no use for 'hiding.sharpness'"),
        ({"ppo": {"gamma": 0.9}}, "no use for 'ppo.gamma'"),
    ],
)
def test_settings_that_it_would_ignore_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        load_recipe("self-play").changed(**changes)
