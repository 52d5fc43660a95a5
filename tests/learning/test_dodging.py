"""Training teaches when to dodge, and where to. Each test fails if that part stops learning."""

import numpy as np
import pytest
import torch

from salvo_gym import Game, Rules
from salvo_gym.agents.neural.agent import PPOAgent
from salvo_gym.training.opponent_learner import OpponentLearner, Opposition
from salvo_gym.training.recipe import load_recipe, recipe_from
from salvo_gym.training.self_play.workers import start_self_play

OPTIONS = {"rows": 4, "cols": 4, "fleet": [2], "sonar": False}
RULES = Rules.of(**OPTIONS)
CPU = torch.device("cpu")


class Sweeper:
    """Fires at every cell in order, so the last row is the place to hide in."""

    def act(self, view):
        return int(self.act_batch(view.as_batch())[0])

    def act_batch(self, views):
        return views.action_masks.argmax(axis=1)


def trained(learner):
    learner.begin()
    while learner.share_done(0) < 1:
        learner.learn_one_rollout()
    return PPOAgent(learner.network, greedy=False)


def chances_of_dodges(agent, shots):
    """For each action that moves the ship at A2 and A3, once the enemy has fired those shots."""
    game = Game(RULES, fleets=([(0, 1, "H")], [(3, 0, "H")]), first=1)
    for turn, shot in enumerate(shots):
        game.play(shot)
        if turn < len(shots) - 1:
            game.play(turn)
    return agent.action_probabilities(game.view(0).as_batch())[0, RULES.actions.attacks :]


@pytest.fixture(scope="module")
def against_a_sweep():
    tables = {"ppo": {"steps": 30_000, "envs": 128}, "network": {"width": 8, "searchers": 0}}
    recipe = recipe_from({"options": OPTIONS, "opponents": {"hard": 1}, **tables}, "It")
    return trained(OpponentLearner(recipe, None, CPU, Opposition(Sweeper())))


def test_the_timing_learns_to_save_a_ship_that_is_about_to_sink(against_a_sweep):
    assert chances_of_dodges(against_a_sweep, [0, 1]).sum() > 0.8


def test_the_hider_learns_where_the_enemy_looks_last(against_a_sweep):
    chances = chances_of_dodges(against_a_sweep, [0, 1]).reshape(2, 4, 4)
    assert (chances[0, 3].sum() + chances[1, 2].sum()) / chances.sum() > 0.8


def test_self_play_learns_to_keep_the_dodge_until_its_ship_is_hit():
    recipe = load_recipe("self-play").changed(
        rules="salvo",
        options=OPTIONS,
        network={"width": 8, "depth": 1},
        ppo={"steps": 130_000, "envs": 128, "batch_size": 256},
        self_play={"hard_share": 0},
    )
    agent = trained(start_self_play(recipe, None, CPU))
    missed, hit = (np.sum(chances_of_dodges(agent, shots)) for shots in ([0, 15], [0, 1]))
    assert missed < 0.2
    assert hit > 0.7
