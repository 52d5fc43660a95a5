import csv
import itertools
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from salvo_gym.agents.neural.checkpoint import load_agent
from salvo_gym.agents.neural.shapes import TowerShape
from salvo_gym.agents.neural.tensor_files import load_tensors
from salvo_gym.arena import evaluate
from salvo_gym.training import train
from salvo_gym.training.running.folder import stored_recipe
from salvo_gym.training.running.plan import Run
from salvo_gym.training.running.run import run as run_plan
from salvo_gym.training.running.trainer import RunOptions, run_recipe
from tests.learning.tiny import TINY

SAMPLE = Path(__file__).parents[1] / "samples" / "run-1"


def log_of(run):
    with (run / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def adam_steps(run):
    state = load_tensors(run / "state.safetensors", "state")
    return max(steps.item() for name, steps in state.items() if name.endswith("critic.0.bias/step"))


def same_weights(one, other):
    weights = [load_agent(path).network.state_dict().values() for path in (one, other)]
    return all(map(torch.equal, *weights))


def test_ppo_alone_learns_to_sink_a_fleet(tiny, tmp_path):
    recipe = tiny.changed(
        opponents={},
        rules="classic",
        options={"rows": 4, "cols": 4, "fleet": [3]},
        imitation={"steps": 0},
        losses={"belief": 0},
        ppo={"steps": 8000, "learning_rate": 2e-2, "envs": 64},
    )
    trained = run_recipe(recipe, tmp_path, RunOptions())
    result = evaluate(trained.checkpoint, solo=True, rules=recipe.game_rules, games=300)
    assert result.mean_turns < 8  # Random fire needs 3 * 17 / 4 = 12.75.


def test_a_run_leaves_its_recipe_logs_and_weights_and_repeats_exactly(tiny, tiny_file, tmp_path):
    train(tiny_file, tmp_path / "a", tensorboard=True)
    train(tiny_file, tmp_path / "b")
    assert stored_recipe(tmp_path / "a") == tiny
    assert "torch" in json.loads((tmp_path / "a" / "run.json").read_text())["versions"]
    imitating, last = log_of(tmp_path / "a")
    assert (bool(imitating["imitation_loss"]), imitating["policy_loss"]) == (True, "")
    assert (last["steps"], last["imitation_loss"]) == ("768", "")
    assert list((tmp_path / "a" / "tensorboard").glob("events.*"))
    assert same_weights(tmp_path / "a" / "latest", tmp_path / "b" / "latest")
    manual = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    assert [column for column in last if f"`{column}`" not in manual] == []


@pytest.mark.slow
def test_a_killed_run_resumes_with_its_optimiser_and_schedule(tiny_file, tmp_path):
    tiny_file.write_text(TINY.replace("steps = 512", "steps = 10240") + "every = 2048\n")
    run = tmp_path / "run"
    command = [sys.executable, "-m", "salvo_gym", "train", "--out", run]
    with subprocess.Popen([*command, "--recipe", tiny_file]) as process:
        while not (run / "progress.csv").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    before = log_of(run)
    assert int(before[-1]["steps"]) < 10_496

    subprocess.run([*command, "--resume"], check=True)
    after = log_of(run)
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=False))
    assert after[-1]["steps"] == "10496"
    assert adam_steps(run) == 10_496 / 128
    rates = [float(row["learning_rate"]) for row in after[1:]]
    assert rates == sorted(rates, reverse=True)


def test_a_run_of_format_1_still_resumes(tmp_path):
    run = Path(shutil.copytree(SAMPLE, tmp_path / "run"))
    recipe, before = stored_recipe(run), log_of(run)
    assert int(before[-1]["steps"]) < recipe.total_steps
    run_recipe(recipe, run, RunOptions(resume=True))
    assert log_of(run)[0]["belief_loss"] == before[0]["belief_loss"]
    assert adam_steps(run) == recipe.total_steps / recipe.ppo.batch_size


def test_a_budget_of_time_ends_the_run_and_sets_its_schedule(tiny, tmp_path, monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(time, "process_time", lambda: next(clock) * 2.0)
    recipe = tiny.changed(imitation={"steps": 0}, ppo={"steps": 10**9, "minutes": 0.5})
    trained = run_recipe(recipe, tmp_path, RunOptions())
    last = log_of(tmp_path)[-1]
    assert 30 <= float(last["cpu_seconds"]) < 40
    assert 0 <= float(last["learning_rate"]) < recipe.ppo.learning_rate / 5
    assert run_recipe(recipe, tmp_path, RunOptions(resume=True)).score == trained.score
    assert log_of(tmp_path)[-1] == last


def test_a_budget_of_time_that_imitation_would_overrun_is_refused(tiny):
    with pytest.raises(ValueError, match="minutes"):
        tiny.changed(ppo={"minutes": 1})


def test_a_run_that_lost_its_best_weights_says_so_and_restores_them(tiny, tmp_path):
    run_recipe(tiny, tmp_path, RunOptions())
    shutil.rmtree(tmp_path / "best")
    with pytest.raises(ValueError, match="no best weights"):
        load_agent(tmp_path)
    run_recipe(tiny, tmp_path, RunOptions(resume=True))
    assert same_weights(tmp_path / "best", tmp_path / "latest")


@pytest.mark.parametrize(
    "options",
    [
        {"placement": True, "reposition": False, "touching": False, "fleet": [2, 1]},
        {"placement": True, "extra_shot": True, "volley": 2, "sunk_report": "flag"},
    ],
)
def test_it_trains_on_from_other_rules_with_a_network_as_opponent_and_teacher(
    tiny, tmp_path, options
):
    start = str(
        run_recipe(tiny.changed(plays="by sampling"), tmp_path / "a", RunOptions()).checkpoint
    )
    recipe = tiny.changed(
        options=options,
        start=start,
        opponents={start: 1},
        network={"cell_bias": True},
        imitation={"steps": 0, "teacher": start, "pull": 0.1},
        ppo={"steps": 256},
    )
    network = load_agent(run_recipe(recipe, tmp_path / "b", RunOptions()).checkpoint).network
    assert network.rules == recipe.game_rules
    assert network.hider.tower.cell_bias.any()
    assert all(log_of(tmp_path / "b")[-1][f"{name}_loss"] for name in ("policy", "imitation"))


def test_nothing_is_overwritten_unasked(tmp_path):
    run = Path(shutil.copytree(SAMPLE, tmp_path / "run"))
    recipe, resume = stored_recipe(run), RunOptions(resume=True)
    with pytest.raises(ValueError, match="not empty"):
        run_recipe(recipe, run, RunOptions())
    with pytest.raises(ValueError, match="another recipe"):
        run_recipe(recipe.changed(seed=99), run, resume)
    with pytest.raises(ValueError, match="no run to resume"):
        run_recipe(recipe, run / "best", resume)
    with FileLock(run / ".lock"), pytest.raises(ValueError, match="Another process"):
        run_recipe(recipe, run, resume)
    assert same_weights(run / "latest", SAMPLE / "latest")


@pytest.mark.parametrize("name", ["run.json", "state.safetensors"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_damaged_run_is_refused(tmp_path, name, kept):
    run = Path(shutil.copytree(SAMPLE, tmp_path / "run"))
    whole = (run / name).read_bytes()
    (run / name).write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(ValueError, match=name):
        run_recipe(stored_recipe(SAMPLE), run, RunOptions(resume=True))


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"opponents": {"hardd": 1}}, {}, "Did you mean 'hard'"),
        ({"start": "ppo-hard-v0"}, {}, "other rules"),
        ({"network": TowerShape(width=4)}, {}, "need a 'reward' table"),
        (
            {
                "ppo": {"envs": 2**16, "batch_size": 2**19},
                "rules": "salvo",
                "network": {"width": 256},
            },
            {},
            "GB of memory",
        ),
        ({"start": "hard"}, {}, "no weights"),
        ({}, {"device": "abacus"}, "Can't use the device"),
        ({"imitation": {"teacher": "hardd"}}, {}, "Did you mean"),
        ({"opponents": {"adaptive": 1}}, {}, "many"),
        ({}, {"threads": 0}, "threads must be"),
        ({}, {"workers": 2}, "Only self-play spreads one run"),
    ],
)
def test_a_run_that_cannot_start_leaves_no_folder(tiny, tmp_path, changes, options, message):
    with pytest.raises(ValueError, match=message):
        run_recipe(tiny.changed(**changes), tmp_path / "run", RunOptions(**options))
    assert not (tmp_path / "run").exists()


def test_a_missed_gate_ends_its_own_curriculum_alone(tiny, tmp_path):
    strict = tiny.changed(validation={"gate": 1})
    curricula = [
        [Run(strict, tmp_path / "a"), Run(tiny, tmp_path / "b")],
        [Run(tiny, tmp_path / "c"), Run(strict, tmp_path / "d")],
    ]
    with pytest.raises(ValueError, match=r"a.best is short of its gate.*d.best is short"):
        list(run_plan(curricula, RunOptions()))
    assert {path.name for path in tmp_path.iterdir()} == {"a", "c", "d"}


def test_resuming_in_a_folder_above_a_run_replaces_nothing(tiny, tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "runs" / "one")
    with pytest.raises(ValueError, match="no run to resume"):
        run_recipe(tiny, tmp_path, RunOptions(resume=True))
    with pytest.raises(ValueError, match="holds runs, and is not one"):
        load_agent(tmp_path / "runs")
