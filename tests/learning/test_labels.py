import numpy as np
import pytest
import torch

from salvo_gym import Fire, Game, Games, Reposition, Rules, encode_action
from salvo_gym.training import SalvoPolicy, SalvoPPO, SalvoVecEnv
from salvo_gym.training.sb3.buffer import ATTACK, DEFENCE, WIN, RaceBuffer
from salvo_gym.training.sb3.hiding import hiding_labels


class Sweeper:
    """Fires at every cell in order."""

    def act(self, view):
        return Fire(divmod(int(view.action_mask.argmax()), view.rules.cols))


def test_a_destination_hides_until_the_sweep_reaches_its_first_cell():
    rules = Rules(rows=4, cols=4, fleet=(2,), sonar=False)
    game = Game(rules, fleets=([(0, 2, "H")], [(3, 2, "H")]), first=0)
    for cell in (0, 0, 4, 1, 10, 2):  # The enemy's third shot hits.
        game.play(cell)
    move = encode_action(rules, Reposition(0, (3, 0, "H")))
    labels = hiding_labels([(game.view(0).as_batch(), np.array([move]))], Sweeper(), most=8)
    first_cells = labels.allowed[0].nonzero()[:, 0] % rules.cells
    assert labels.turns[labels.allowed].tolist() == (first_cells - 2).tolist()


def test_a_ship_that_is_placed_hides_from_the_opening_search():
    views = Games(Rules(rows=4, cols=4, fleet=(3, 2), sonar=False, placement=True), 5).views()
    labels = hiding_labels([(views, views.seeded_placings)], Sweeper(), most=3)
    assert labels.ships.tolist() == [0, 0, 0]
    first_cells = labels.allowed[0].nonzero()[:, 0] % 16
    assert labels.turns[0, labels.allowed[0]].tolist() == (first_cells + 1).tolist()


def rollout_of(actions, **keywords):
    """The buffer after a game against Sweeper, who shoots at A1, A2 and so on."""
    rules = Rules(rows=3, cols=4, fleet=(3,), sonar=False)
    env = SalvoVecEnv("Salvo-v0", 1, rules=rules, opponent=Sweeper())
    env.set_options({"fleet": [(0, 1, "H")], "enemy_fleet": [(2, 0, "H")], "first": "agent"})
    steps = len(actions)
    model = SalvoPPO(SalvoPolicy, env, n_steps=steps, batch_size=steps, **keywords)
    script = iter(encode_action(rules, action) for action in actions)
    model.policy.forward = lambda *_, **__: (
        torch.tensor([next(script)]),
        torch.zeros(1, 3),
        torch.zeros(1, 3),
    )
    model.policy.predict_values = lambda last: torch.tensor([[-70.0, 50.0, 0.0]] * len(last))
    model.train = lambda: None
    return model.learn(steps).rollout_buffer


# A miss and two hits, while the enemy misses and hits twice; a dodge; the winning shot.
WON = [0, 8, 9, Reposition(0, (1, 0, "H")), 10]


def test_each_race_is_paid_in_its_own_turns_and_the_loser_of_it_is_estimated():
    rewards = rollout_of(WON).rewards[:, 0]
    assert rewards[:, ATTACK].tolist() == [-1, 0, 0, 0, 0]
    assert rewards[:, DEFENCE].tolist() == [1, 0, 0, 2, 50]
    assert rewards[:, WIN].tolist() == [0, 0, 0, 0, 1]

    rewards = rollout_of([0, 8, 1, 2]).rewards[:, 0]
    assert rewards.T.tolist() == [[-1, 0, -1, -71], [1, 0, 0, 0], [0, 0, 0, 0]]


def test_one_reward_for_the_game_goes_to_both_races():
    rewards = rollout_of(WON, reward={"game": 3, "hits": 0.25}).rewards[:, 0]
    assert rewards[:, ATTACK].tolist() == rewards[:, DEFENCE].tolist() == [0, 0, 0, 0.5, 3.25]


def test_labels_belong_to_the_position_before_the_step():
    buffer = rollout_of(WON, teacher=Sweeper(), pull=1)
    assert [np.flatnonzero(ships).tolist() for ships in buffer.ships[:, 0]] == [[8, 9, 10]] * 5
    assert buffer.teacher[:, 0].argmax(1).tolist() == [0, 1, 1, 1, 1]


def test_advantages_are_those_worked_out_by_hand():
    env = SalvoVecEnv("SalvoMini-v0", 1)
    buffer = RaceBuffer(3, env.observation_space, env.action_space, "cpu", 0.5, 0.9)
    buffer.values[:, 0] = [[1, 2, 0.5], [3, 0, 0.75], [2, 1, 0.25]]
    buffer.rewards[:, 0] = [[-1, 1, 0], [0, 2, 1], [-1, 0, 0]]
    buffer.episode_starts[2] = 1
    buffer.compute_returns_and_advantage(torch.tensor([[10.0, 0, 0]]), np.array([False]))
    expected = [[0.7 - 0.45 * 3, -1 + 0.45 * 2, 0.5], [-3, 2, 0.25], [6, -1, 0.25]]
    assert buffer.advantages[:, 0] == pytest.approx(np.array(expected))
