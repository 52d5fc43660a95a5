"""What earlier releases stored opens whole."""

import csv
import shutil
from pathlib import Path

import pytest

from salvo_gym import Game, make_agent
from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.arena import evaluate
from salvo_gym.arena.statistics.curves import SCORES, curve_of
from salvo_gym.training import train
from salvo_gym.training.recipe import load_recipe
from salvo_gym.training.running.folder import stored_recipe
from salvo_gym.training.running.plan import Request, plan
from salvo_gym.training.running.run import run
from salvo_gym.training.running.trainer import RunOptions

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    """The samples name each other's weights by relative paths."""
    monkeypatch.chdir(tmp_path)
    return lambda name: Path(shutil.copytree(SAMPLES / name, name))


def progress(folder):
    return list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))


def resume(folder, **options):
    """As `salvo train --resume --out FOLDER` does."""
    (trained,) = run(plan(Request(out=folder, resume=True, **options)), RunOptions(resume=True))
    return trained


def test_a_half_finished_run_plays_and_goes_on_by_its_recipe(copy_of):
    folder = copy_of("run-2")
    result = evaluate(folder, "easy", games=4)
    assert (result.rules.placement, result.illegal_actions) == (True, 0)
    (before,) = progress(folder)
    train(SAMPLES / "recipe-2.toml", folder, resume=True)
    assert before.items() <= progress(folder)[0].items()
    assert read_description(folder / "latest").training["steps"] == 768


@pytest.mark.parametrize("sample", ["run-1", "run-2", "run-3"])
@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"seeds": (7,)}, "'seed'"),
        ({"steps": 5000}, "steps'"),
        ({"rules": "3x4"}, "'rules'"),
        ({"start": "ppo-easy"}, "'start'"),
        ({"recipe": "sprint"}, "'seed'"),
    ],
)
def test_no_run_resumes_under_other_options(copy_of, sample, options, key):
    with pytest.raises(ValueError, match=f"{key} differs"):
        resume(copy_of(sample), **options)


def test_a_self_play_recipe_of_format_3_keeps_its_defaults():
    assert load_recipe(SAMPLES / "recipe-3.toml") == stored_recipe(SAMPLES / "run-3")


def test_a_run_that_started_from_towers_goes_on_with_their_settings(copy_of):
    trained = resume(copy_of("run-3-from-towers"))
    training = read_description(trained.checkpoint.with_name("latest")).training
    ppo = training["recipe"]["ppo"]
    assert training["steps"] == 1024
    assert (ppo["learning_rate"], ppo["gamma"], ppo["envs"]) == (1e-3, 0.98, 32)


def test_a_leagues_rounds_play_plot_and_resume_as_ordinary_runs(copy_of):
    league = copy_of("league-3")
    assert curve_of(league, SCORES).times == [256, 512, 768]
    with pytest.raises(ValueError, match=r"Choose from: .*round-2"):
        make_agent(league, "3x4")
    with pytest.raises(ValueError, match="Each of its rounds is an ordinary run"):
        resume(league)

    trained = resume(league / "round-2")
    assert curve_of(league, SCORES).times == [256, 512, 768, 1024]
    assert evaluate(trained.checkpoint, league / "response-1", games=4).illegal_actions == 0


def test_a_model_that_save_model_wrote_plays_under_its_wrappers():
    model = make_agent(SAMPLES / "wrapped-model-1.zip", "3x4", allow_pickle=True)
    players = [model, make_agent("hard", "3x4")]
    game = Game("3x4", 0)
    moves = [[], []]
    while (player := game.player) is not None:
        moves[player].append(players[player].act(game.view(player)))
        game.play(moves[player][-1])
    assert moves[0] == [1, 4, 8, 2, 3, 5, 11, 10, 0]
