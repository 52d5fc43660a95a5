"""The baselines to copy learn, and log what `compare --curves` reads."""

import runpy
from pathlib import Path

import pytest
import torch

from salvo_gym import Rules
from salvo_gym.arena.statistics.curves import GAPS, GAPS_BY_TIME, curve_of
from salvo_gym.players.policy import uniform_policy
from salvo_gym.solver import Solver

BASELINES = Path(__file__).parents[2] / "examples" / "baselines"
TINY = Rules.of("classic", rows=2, cols=3, fleet=(2,))


def main_of(name):
    return runpy.run_path(str(BASELINES / name))["main"]


def test_psro_reaches_an_equilibrium_whose_worst_the_solver_confirms(tmp_path):
    seeker = main_of("psro.py")(tmp_path / "run", rules=TINY)
    games, gaps = curve_of(tmp_path / "run", GAPS)
    assert (games[0], gaps[0] > 1, gaps[-1] < 0.001) == (0, True, True)
    solver = Solver(TINY)
    assert solver.turns(seeker).max() == pytest.approx(solver.equilibrium().value, abs=0.001)


def test_mmd_starts_at_uniform_play_and_learns(tmp_path):
    threads = torch.get_num_threads()
    try:
        main_of("mmd.py")(
            tmp_path / "run",
            rules=TINY,
            updates=100,
            width=32,
            games_per_update=128,
            minibatches=2,
            measurements=1,
        )
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)
    seconds, gaps = curve_of(tmp_path / "run", GAPS_BY_TIME)
    assert (seconds[0], gaps[0]) == (0, pytest.approx(Solver(TINY).gap(uniform_policy), abs=1e-3))
    assert gaps[-1] < 0.75 * gaps[0]
