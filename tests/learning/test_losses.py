"""Each loss against a case worked out by hand."""

from math import log

import pytest
import torch
from torch import tensor

from salvo_gym import Game, Rules
from salvo_gym.agents.neural.distribution import MoveDistribution
from salvo_gym.agents.neural.network import Destinations, Network, Outputs
from salvo_gym.training.losses import (
    belief_loss,
    hiding_loss,
    imitation_loss,
    policy_loss,
    value_loss,
)


def test_the_policy_loss_clips_each_decision_only_where_that_lessens_its_gain():
    ratios, advantages = tensor([[1.5, 1.5], [0.5, 0.5]]), tensor([[2.0, -1.0], [4.0, -3.0]])
    gains = 1.2 * 2 - 1.5 + 0.5 * 4 - 0.8 * 3
    assert policy_loss(ratios.log(), advantages, 0.2) == pytest.approx(-gains / 2)


def test_the_value_loss_counts_a_step_for_those_that_it_stands_for():
    loss = value_loss(tensor([[1.0, 3.0], [0.0, 2.0]]), torch.zeros(2, 2), tensor([1.0, 4.0]))
    assert loss == pytest.approx((5 + 4 * 2) / 5)


def test_the_belief_loss_leaves_out_the_cells_that_were_fired_at():
    belief = tensor([[0.8, 0.25, 0.99]]).logit()
    loss = belief_loss(belief, tensor([[True, False, False]]), tensor([[True, True, False]]))
    assert loss == pytest.approx(-(log(0.8) + log(0.75)) / 2)


def test_the_hiding_loss_compares_the_allowed_destinations_with_their_average():
    found = Destinations(torch.zeros(1, 3), turns=tensor([[-1.0, 1.0, 9.0]]))
    loss = hiding_loss(found, tensor([[2.0, 8.0, 50.0]]), tensor([[True, True, False]]))
    assert loss == pytest.approx(4)


class Undecided(Network):
    """Attacks or moves its ship with even odds, and has no favourites."""

    hiding_sharpness = 0

    def forward(self, observations):
        return Outputs(torch.zeros(1, 4), torch.zeros(1, 1), torch.zeros(1, 4), ())

    def _score_destinations(self, observations, ships, allowed):
        return torch.zeros(1, 8), torch.zeros(1, 8)

    values = for_rules = None


def test_the_imitation_loss_is_the_cross_entropy_of_both_steps():
    rules = Rules(rows=2, cols=2, fleet=(2,), sonar=False)
    view = Game(rules, fleets=([(0, 0, "H")], None), first=0).view(0)
    seen, legal = tensor(view.observation)[None], tensor(view.action_mask)[None]
    moves = MoveDistribution(Undecided(rules, None), seen, legal)
    teacher = torch.zeros(1, rules.action_count)
    teacher[0, 1], teacher[0, 6] = 0.75, 0.25  # One of 4 shots, and one of 3 destinations.
    first_step = -0.75 * log(1 / 8) - 0.25 * log(1 / 2)
    assert imitation_loss(moves, teacher, with_destinations=False) == pytest.approx(first_step)
    whole = imitation_loss(moves, teacher, with_destinations=True)
    assert whole == pytest.approx(first_step + 0.25 * log(3))
