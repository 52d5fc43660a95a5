import numpy as np

from salvo_gym import Fire, Game, Rules, SalvoAI
from salvo_gym.engine.fleets import ship_cells
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.training import SalvoVecEnv
from salvo_gym.training.hiding import hiding_labels
from salvo_gym.training.labelled_env import LabelledEnv
from salvo_gym.training.recipe import Reward


class Sweeper:
    """Fires at every cell in order."""

    def act(self, view):
        return Fire(divmod(int(view.action_mask.argmax()), view.rules.cols))


def test_a_destination_hides_until_the_sweep_reaches_its_first_cell():
    rules = Rules(rows=4, cols=4, fleet=(2,), sonar=False)
    labels = hiding_labels(rules, Sweeper(), game_seeds(0, 40, among="training"))
    assert len(labels.ships) > 20
    for observation, allowed, turns in zip(
        labels.observations, labels.allowed, labels.turns, strict=True
    ):
        own_miss, own_hit = observation[-4:-2]
        assert own_hit.sum() == 1
        shots_so_far = int(own_miss.sum()) + 1
        first_cells = np.flatnonzero(allowed) % rules.cells
        assert turns[allowed].tolist() == (first_cells - shots_so_far + 1).tolist()


def test_labels_belong_to_the_position_before_the_step():
    env = LabelledEnv(SalvoVecEnv("SalvoMini-v0", 2, opponent="easy"), Reward(hits=0.25))
    env.teacher = SalvoAI()
    env.seed(5)
    env.reset()
    game = Game("mini", seed=5)
    cells = sorted(
        row * 6 + col
        for placement, length in zip(game.fleets[1], game.rules.fleet, strict=True)
        for row, col in ship_cells(placement, length)
    )
    advice = SalvoAI().act(env.venv.envs.views()[0])
    rewards = []
    for turn, cell in enumerate(cells):
        _, reward, dones, infos = env.step(np.array([cell, turn]))
        rewards.append(reward[0])

    labels = env.take_labels()
    assert dones[0]
    assert labels.advice[0, 0] == advice
    assert all(np.flatnonzero(ships).tolist() == cells for ships in labels.ships[:, 0])
    assert labels.results[:, 0].tolist() == [0] * 6 + [1]
    ending = dict(zip(env.venv.envs.channel_names, infos[0]["terminal_observation"], strict=True))
    taken = int(ending["own_hit"].sum() + ending["own_sunk"].sum())
    assert sum(rewards) == 1 + 0.25 * (7 - taken)
