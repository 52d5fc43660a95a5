"""One self-play run on several workers."""

import csv
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
import torch.distributed as dist

from salvo_gym.training import train
from salvo_gym.training.self_play.team import Team
from salvo_gym.training.self_play.workers import _join_on_loopback

RECIPE = """
rules = "3x4"
options = { rows = 2, fleet = [2] }
network = { width = 8 }
ppo = { steps = 60_000, envs = 128, batch_size = 256 }
validation = { every = 15_000, games = 200 }
[self_play]
"""


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "tiny.toml"
    path.write_text(RECIPE)
    return path


def on_a_team(size, work):
    """Each worker's result. Threads stand for the processes, and the exchanges are real."""
    store = dist.HashStore()

    def member(rank):
        return work(Team(_join_on_loopback(store, rank, size)))

    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(member, range(size)))


def log_of(run):
    return list(csv.DictReader((run / "progress.csv").read_text().splitlines()))


def salvo_train(*arguments):
    return ["-m", "salvo_gym", "train", *map(str, arguments)]


def test_a_step_on_uneven_shares_is_the_step_that_one_worker_takes_on_the_whole_batch():
    inputs = torch.arange(14.0).view(7, 2)
    shares = [inputs[:5], inputs[5:], inputs[:0]]

    def step(team, rows):
        weights = [torch.nn.Parameter(torch.ones(2)) for _ in range(4)]
        if len(rows):
            (rows @ weights[0] + rows.square() @ (weights[1] * weights[2])).mean().backward()
        team.average_gradients(weights, len(rows))
        torch.optim.SGD(weights, lr=0.1, weight_decay=0.5).step()
        return torch.cat(weights).detach()

    alone = step(Team(), inputs)
    assert alone[-2:].tolist() == [1, 1]  # No loss reached the last weight, so it didn't decay.
    for shared in on_a_team(3, lambda team: step(team, shares[team.rank])):
        torch.testing.assert_close(shared, alone)


def test_more_workers_than_games_are_refused_before_any_work(recipe, tmp_path):
    with pytest.raises(ValueError, match="at most 128 workers"):
        train(recipe, tmp_path / "run", workers=129)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_workers_keep_equal_weights_and_archives_through_duels_and_searches(tmp_path):
    script = """
import sys, torch
from salvo_gym.training.recipe import load_recipe
from salvo_gym.training.self_play import workers
recipe = load_recipe("self-play").changed(
    rules="mini", options={"reposition": True}, network={"width": 4, "placement_units": 4},
    ppo={"envs": 3, "batch_size": 32}, self_play={"search_every": 6, "duel_every": 2},
)
group = workers._join(*workers._torchruns_store())
learner = workers._new_learner(recipe, None, torch.device("cpu"), workers.Team(group))
torch.nn.init.normal_(learner.player.timing.weight, std=learner.team.rank + 0.1)
learner.begin()
for _ in range(4):
    learner.learn_one_rollout()
assert learner.archive.searches == 1
torch.save((learner.steps, learner.state.state_dict()), f"{sys.argv[1]}/{learner.team.rank}")
"""
    (tmp_path / "member.py").write_text(script)
    run_on_two_nodes([str(tmp_path / "member.py"), str(tmp_path)])
    (steps, state), (other_steps, other_state) = (torch.load(tmp_path / rank) for rank in "01")
    assert steps == other_steps > 0
    assert all(torch.equal(state[name], other_state[name]) for name in state)


def run_on_two_nodes(command):
    """As two machines would run it, with a `torchrun` each."""
    port = dist.TCPStore("127.0.0.1", 0, is_master=True).port
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    nodes = [
        subprocess.Popen([*launcher, f"--node-rank={rank}", *command], env=variables)
        for rank in range(2)
    ]
    try:
        for node in reversed(nodes):
            assert node.wait(200) == 0
    finally:
        for node in nodes:
            node.terminate()


@pytest.mark.slow
def test_a_run_outlives_a_killed_worker_and_goes_on_under_torchrun(recipe, tmp_path):
    run = tmp_path / "run"
    command = [sys.executable, *salvo_train("--recipe", recipe, "--out", run, "--workers", 3)]
    leader = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        while not ((run / "progress.csv").exists() and len(log_of(run)) > 1):
            assert leader.poll() is None, leader.stderr.read()
            time.sleep(0.02)
        children = psutil.Process(leader.pid).children()
        followers = [child for child in children if child.cmdline()[0] == sys.executable]
        assert len(followers) == 2
        followers[0].kill()
        errors = leader.communicate(timeout=60)[1]
    finally:
        leader.kill()
    assert "A worker of this run has stopped" in errors
    assert "Traceback" not in errors
    assert not any(follower.is_running() for follower in followers)

    before = log_of(run)
    run_on_two_nodes(salvo_train("--resume", "--out", run, "--workers", 2))
    after = log_of(run)
    assert after[: len(before)] == before
    assert int(before[-1]["steps"]) < 60_000 <= int(after[-1]["steps"])
    assert float(after[-1]["gap"]) < float(after[0]["gap"]) / 2
