"""The examples that need other libraries run whole, and learn. An illegal move would stop them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from tests.isolation import run_isolated

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"


def output_of(name, folder):
    variables = os.environ | {"MINARI_DATASETS_PATH": str(folder)}
    command = [sys.executable, EXAMPLES / name]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True, timeout=900)


def win_rates(output):
    return [int(won) / int(games) for won, games in re.findall(r"on (\d+) of (\d+) games", output)]


def means(output):
    return [float(mean) for mean in re.findall(r"([\d.]+) ±", output)]


def test_torchrl(tmp_path):
    pytest.importorskip("torchrl")
    first, *_, last = win_rates(output_of("libraries/with_torchrl.py", tmp_path))
    assert last > first + 0.2


def test_torchrl_counts_the_results_that_the_game_gave(monkeypatch, capsys):
    pytest.importorskip("torchrl")
    rewards, make = [], gym.make

    def record(reward):
        rewards.append(reward)
        return reward

    class Idle:  # So wins are by wide margins, whose last shaped reward is negative.
        def act(self, view):
            return 0

    def make_recorded(name, **options):
        return gym.wrappers.TransformReward(make(name, **options | {"opponent": Idle()}), record)

    monkeypatch.setattr(gym, "make", make_recorded)
    script = (EXAMPLES / "libraries/with_torchrl.py").read_text()
    exec(script.replace("ITERATIONS = 30", "ITERATIONS = 1"), {})
    wins, losses = rewards.count(1), rewards.count(-1)
    assert wins
    assert f"won {wins} of {wins + losses} games" in capsys.readouterr().out


def test_tianshou(tmp_path):
    pytest.importorskip("tianshou")
    assert win_rates(output_of("libraries/with_tianshou.py", tmp_path))[-1] > 0.7


def test_rllib(tmp_path):
    pytest.importorskip("ray.rllib")
    output = run_isolated(EXAMPLES / "libraries/with_rllib.py", cwd=tmp_path)
    first, *_, last = map(float, re.findall(r"mean return (\S+)", output))
    assert last > first + 0.3


def test_minari(tmp_path):
    pytest.importorskip("minari")
    output = output_of("libraries/with_minari.py", tmp_path)
    clone, hard = means(output)
    assert output.startswith("10000 games")
    assert clone < hard + 2


def test_openspiel(tmp_path):
    pytest.importorskip("pyspiel")
    output = output_of("libraries/with_openspiel.py", tmp_path)
    uniform, solved = map(float, re.findall(r"exploitability ([\d.]+)", output))
    assert solved < 0.02 < 0.1 < uniform
    bounds = [float(low) / 100 for low in re.findall(r"\(([\d.]+)% to", output)]
    for bound, exact in zip(bounds, (uniform, solved), strict=True):
        assert bound < (1 + exact) / 2 + 0.015  # Training varies, and one interval in 40 is high.


@pytest.mark.parametrize("name", ["maskable_ppo.py", "plain_ppo.py"])
def test_it_wins_as_often_as_it_says(name, tmp_path):
    assert float(re.search(r"Won ([\d.]+)%", output_of(name, tmp_path))[1]) > 80


def test_torch_loop(tmp_path):
    assert float(re.findall(r"([\d.]+) turns", output_of("torch_loop.py", tmp_path))[-1]) < 52


def test_recurrent_ppo(tmp_path):
    trained, random = means(output_of("recurrent_ppo.py", tmp_path))
    assert trained < random - 0.5
