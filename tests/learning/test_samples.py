"""What was stored in format 2 opens whole."""

import csv
import shutil
from pathlib import Path

from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.arena import evaluate
from salvo_gym.training import train

SAMPLES = Path(__file__).parents[1] / "samples"


def progress(run):
    return list(csv.DictReader((run / "progress.csv").read_text().splitlines()))


def test_a_half_finished_run_plays_and_goes_on_by_its_recipe(tmp_path):
    run = Path(shutil.copytree(SAMPLES / "run-2", tmp_path / "run"))
    result = evaluate(run, "easy", games=4)
    assert (result.rules.placement, result.illegal_actions) == (True, 0)
    (before,) = progress(run)
    train(SAMPLES / "recipe-2.toml", run, resume=True)
    assert before.items() <= progress(run)[0].items()
    assert read_description(run / "latest").training["steps"] == 768
