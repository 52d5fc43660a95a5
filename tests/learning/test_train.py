"""`train`, as scripts and sweeps call it."""

import random

import numpy as np
import pytest
import torch

from salvo_gym import Rules, make_agent
from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.training import train
from salvo_gym.training.evolution import evolve
from salvo_gym.training.opponent_learner import OpponentLearner
from salvo_gym.training.recipe import load_recipe
from salvo_gym.training.running import trainer
from salvo_gym.training.running.folder import stored_recipe
from salvo_gym.training.running.plan import Request, plan
from salvo_gym.training.running.run import run as run_plan

# Each rollout has 16 steps, so the log has a row for every 128.
RECIPE = {
    "rules": "3x4",
    "opponents": {"easy": 1},
    "network": {"width": 2, "depth": 1, "searchers": 0},
    "ppo": {"steps": 256, "envs": 8, "rollout_steps": 2},
    "validation": {"games": 4},
}
SELF_PLAY = {"rules": "3x4", "self_play": {}, "ppo": {"envs": 8}, "validation": {"games": 4}}


def changed(table, **keys):
    return RECIPE | {table: RECIPE.get(table, {}) | keys}


def seed_globally(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def draw():
    return random.random(), np.random.rand(), torch.rand(1).item()


def test_a_dict_of_a_sweeps_numbers_and_the_commands_options_make_the_recipe(tmp_path):
    drawn = changed("ppo", learning_rate=np.float32(0.5), epochs=np.int64(2), minutes=1e-9)
    rules = Rules.of("3x4", rows=4)
    train(drawn, tmp_path, seed=np.int64(5), steps=3.2e1, rules=rules)
    recipe = stored_recipe(tmp_path)
    assert (recipe.seed, recipe.game_rules) == (5, rules)
    assert (recipe.ppo.learning_rate, recipe.ppo.epochs) == (0.5, 2)
    # The steps replace the recipe's minutes, which would have ended it after one rollout.
    assert read_description(tmp_path / "latest").training["steps"] == 32


def test_a_callback_sees_each_row_and_stops_a_run_that_can_resume(tmp_path):
    stopped = train(RECIPE, tmp_path, callback=lambda row: np.int64(row["steps"]) < 128)
    assert not stopped.is_finished
    assert read_description(stopped.checkpoint).training["validation_curve"] == [
        [128, stopped.score]
    ]
    rows = []
    assert train(RECIPE, tmp_path, resume=True, callback=rows.append).is_finished
    assert [(row["steps"], "validation" in row) for row in rows] == [(256, True)]


def test_a_run_that_is_stopped_while_it_imitates_has_no_best_weights(tmp_path):
    stopped = train(changed("imitation", steps=256), tmp_path, callback=lambda _row: False)
    assert stopped.checkpoint == tmp_path / "latest"
    assert not (tmp_path / "best").exists()


def test_self_play_logs_its_untrained_gap_once_and_does_not_keep_those_weights(tmp_path):
    rows = []
    train(SELF_PLAY, tmp_path, steps=1, callback=lambda row: rows.append(row) or False)
    assert not (tmp_path / "best").exists()
    train(SELF_PLAY, tmp_path, steps=1, callback=rows.append, resume=True)
    assert [(row["games"], "gap" in row) for row in rows] == [(0, True), (8, True)]


def test_validation_takes_none_of_the_runs_time(tmp_path, monkeypatch):
    def validate(learner):
        learner.worker_cpu_seconds += 1000
        return {"validation": 0, "validation_se": 0}

    monkeypatch.setattr(OpponentLearner, "worker_cpu_seconds", 0)
    monkeypatch.setattr(OpponentLearner, "validate", validate)
    assert train(RECIPE, tmp_path, steps=16).cpu_seconds < 1000


@pytest.mark.parametrize("recipe", [RECIPE, SELF_PLAY], ids=["opponent", "self-play"])
def test_a_run_repeats_exactly_whenever_the_clock_makes_it_save(tmp_path, monkeypatch, recipe):
    train(recipe, tmp_path / "fast", steps=160)
    monkeypatch.setattr(trainer, "SECONDS_BETWEEN_SAVES", -1)
    train(recipe, tmp_path / "slow", steps=160)
    fast, slow = (make_agent(tmp_path / name, "3x4") for name in ("fast", "slow"))
    assert fast.weights_checksum == slow.weights_checksum


def test_the_learner_is_closed_when_a_callback_raises_and_its_workers_time_counts(
    tmp_path, monkeypatch
):
    closed = []
    monkeypatch.setattr(OpponentLearner, "close", lambda learner: closed.append(learner.steps))
    monkeypatch.setattr(OpponentLearner, "worker_cpu_seconds", property(lambda self: self.steps))

    def prune(row):
        raise LookupError(row["cpu_seconds"])

    with pytest.raises(LookupError) as raised:
        train(RECIPE, tmp_path, callback=prune)
    assert closed == [128]
    assert raised.value.args[0] >= 128


def test_the_caller_and_the_run_draw_from_generators_of_their_own(tmp_path):
    seed_globally(1)
    expected = [draw() for _ in range(3)]
    threads = torch.get_num_threads()

    seed_globally(1)
    drawn = []
    train(RECIPE, tmp_path / "a", callback=lambda _row: drawn.append(draw()))
    train(RECIPE, tmp_path / "b")
    train(RECIPE | {"start": tmp_path / "b"}, tmp_path / "c", steps=16, threads=threads + 1)
    evolve("ppo-easy", generations=1, population=4, games=1)
    assert [*drawn, draw()] == expected
    assert torch.get_num_threads() == threads
    checksums = {make_agent(tmp_path / name / "latest", "3x4").weights_checksum for name in "ab"}
    assert len(checksums) == 1


@pytest.mark.parametrize(
    ("recipe", "keywords", "message"),
    [
        (RECIPE | {"start": "ppo-easy"}, {}, "'network.width' = 2, but it starts from 'ppo-easy'"),
        (changed("imitation", teacher="hard"), {}, "'imitation.teacher' has no effect"),
        (changed("imitation", pull=1, learning_rate=0.1), {}, "'imitation.learning_rate' has no"),
        (SELF_PLAY | {"options": {"placement": False}}, {}, "'placement' can't be false"),
        (changed("ppo", envs={8}), {}, "holds numbers, strings"),
        ({"self_play": {}, "network": {"hunter": False}}, {}, "set 'self_play.hunts' to 0"),
        (RECIPE, {"seed": -1}, "seed must be"),
        (RECIPE, {"steps": 16, "minutes": 1}, "Choose one of"),
        ("self-play", {"device": "mps"}, "needs float64"),
    ],
)
def test_what_cannot_take_effect_is_refused_before_any_work(tmp_path, recipe, keywords, message):
    with pytest.raises(ValueError, match=message):
        train(recipe, tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()


def test_several_seeds_are_refused_under_torchrun(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    curricula = plan(Request(recipe=SELF_PLAY, seeds=(0, 1), out=tmp_path))
    with pytest.raises(ValueError, match="only one --seed"):
        next(run_plan(curricula, trainer.RunOptions(workers=2)))


@pytest.mark.parametrize(
    "recipe",
    [
        "self-play",
        {"self_play": {}},
        {"opponents": {}, "network": {"depth": 6, "cell_bias": True}},
    ],
)
def test_a_start_may_have_defaults_of_its_own_and_gain_parts(tmp_path, recipe):
    ((run,),) = plan(Request(recipe=recipe, start="ppo-league-v1", out=tmp_path))
    assert run.recipe.start == "ppo-league-v1"


def test_self_play_samples_and_takes_the_shipped_recipes_settings_by_default():
    shipped = load_recipe("self-play")
    recipe = load_recipe({"self_play": {}, "ppo": {"steps": 7}})
    assert recipe.plays == "by sampling"
    assert recipe.network == shipped.network
    assert recipe.ppo == shipped.changed(ppo={"steps": 7}).ppo
    assert load_recipe({"self_play": {}, "plays": "greedily"}).plays == "greedily"
