"""The cover layer comes close to the linear programme that it stands for."""

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

from salvo_gym import Rules
from salvo_gym.agents.neural.board import BoardReader
from salvo_gym.agents.neural.covering import Covering


def best_chance(finds):
    """The most that one look can make of the least chance of finding a hideout."""
    return 1 / linprog(np.ones(finds.shape[1]), A_ub=-finds, b_ub=-np.ones(len(finds))).fun


@pytest.mark.parametrize("ship", [0, 1])
@pytest.mark.parametrize("sonar", [True, False])
def test_no_hideout_is_left_out_and_no_look_finds_much(sonar, ship):
    torch.manual_seed(0)
    rules = Rules(rows=8, cols=11, fleet=(2, 3), sonar=sonar)
    board, ships = BoardReader(rules), torch.arange(2)
    covers, closed = board.covers_of(ships), (torch.rand(rules.cells, 4) < 0.2).float()
    cover = Covering(rules, covers, rounds=48)(torch.full((4,), ship), closed)
    reach = board.in_window_of(ships)[ship].T.clamp(max=1) if sonar else covers[ship]
    for position in range(4):
        is_open = (covers[ship] @ closed[:, position] == 0) & covers[ship].any(1)
        finds, shares = reach[is_open], cover.planes[0, :, position]
        hider = cover.hideouts[is_open, position].softmax(0)
        value = best_chance(finds.numpy())
        assert 0.7 * value < (finds @ shares / shares.sum()).min() <= 1.001 * value
        assert 0.999 * value <= (hider @ finds).max() < 1.2 * value


def test_a_position_without_a_ship_or_without_room_gives_plain_numbers():
    rules = Rules(rows=3, cols=3, fleet=(2,))
    covering = Covering(rules, BoardReader(rules).covers_of(torch.tensor([0])), rounds=8)
    for part in covering(torch.tensor([-1, 0]), torch.tensor([[0.0, 1.0]] * 9)):
        assert not part[..., 0].any()
        assert part[..., 1].isfinite().all()


def test_a_cover_is_the_same_whatever_was_solved_before_or_beside_it():
    torch.manual_seed(0)
    rules = Rules(rows=6, cols=7, fleet=(2, 3))
    covers = BoardReader(rules).covers_of(torch.arange(2))
    charts = (torch.rand(rules.cells, 100) < 0.2).float()
    closed = charts[:, torch.randint(100, (300,))]
    lengths = torch.randint(-1, 2, (300,))
    used = Covering(rules, covers, rounds=8)
    used(lengths[:4], closed[:, :4])
    together = used(lengths, closed)
    for position in range(0, 300, 10):
        alone = Covering(rules, covers, rounds=8)(lengths[[position]], closed[:, [position]])
        for part, whole in zip(alone, together, strict=True):
            assert torch.equal(part[..., 0], whole[..., position])
