"""Released weights, recipes and runs keep working, and so do the edges of `SalvoPPO`."""

import json
import shutil
from pathlib import Path

import pytest
from stable_baselines3.common.callbacks import BaseCallback

from salvo_gym import Game, make_agent
from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.training import SalvoPolicy, SalvoPPO, SalvoVecEnv
from salvo_gym.training.old_formats import for_towers
from salvo_gym.training.running.curriculum import run_curricula, run_curriculum
from salvo_gym.training.running.folder import RunFolder, recipe_to_run, stored_recipe
from salvo_gym.training.running.recipe import load_recipe, recipe_from
from salvo_gym.training.running.trainer import RunOptions

SAMPLE = Path(__file__).parents[1] / "samples" / "run-1"
RESUME = RunOptions(resume=True)


def released_config(run, sample=SAMPLE, **changes):
    config = json.loads((sample / "run.json").read_text())
    config["recipe"] |= changes
    run.mkdir(exist_ok=True)
    (run / "run.json").write_text(json.dumps(config))


def test_a_released_curriculum_goes_on_by_its_own_gate_and_trains_its_towers(tiny, tmp_path):
    first = Path(shutil.copytree(SAMPLE, tmp_path / "first"))
    stages = [(tiny.changed(validation={"gate": 1}), first), (tiny, tmp_path / "second")]
    with pytest.warns(UserWarning, match="keeps its own recipe"):
        ((_, second),) = run_curricula([stages], RESUME, workers=1, ray=None)
    description = read_description(second.checkpoint)
    used = description.training["recipe"]
    assert description.network.body == "convolutional"
    assert (used["reward"]["game"], used["ppo"]["learning_rate"]) == (1, 1e-3)
    assert (
        run_curriculum([(stored_recipe(first), first), stages[1]], RESUME)[1].score == second.score
    )


def test_towers_keep_a_recipes_own_settings_but_not_too_high_a_rate(tiny):
    hard = load_recipe("ppo-hard")
    ppo = for_towers(hard).ppo
    assert (ppo.learning_rate, ppo.gamma, ppo.steps) == (1e-3, 0.98, hard.ppo.steps)
    ppo = for_towers(tiny.changed(ppo={"learning_rate": 1e-4, "gamma": 0.9})).ppo
    assert (ppo.learning_rate, ppo.gamma, ppo.envs) == (1e-4, 0.9, 32)


@pytest.mark.parametrize(
    ("start", "version"),
    [(str(SAMPLE), 1), ("PPO-hard-v0", 1), ("ppo-league-v1", 3), ("nowhere", 3), (None, 3)],
)
def test_a_recipe_without_a_format_has_that_of_its_start(start, version):
    recipe = recipe_from({"opponents": {}, "start": start, "ppo": {"learning_rate": 5e-3}}, "It")
    assert (recipe.format, recipe.reward is None) == (version, version == 3)
    assert recipe.ppo.learning_rate == 5e-3


def test_format_1_names_released_opponents_and_teachers():
    names = {"opponents": {"ppo-easy": 1, "hard": 2}, "imitation": {"teacher": "ppo-hard"}}
    recipe = recipe_from({"format": 1, **names}, "It")
    assert recipe.opponents == {"ppo-easy-v0": 1, "hard": 2}
    assert recipe.imitation.teacher == "ppo-hard-v0"


def test_format_2_names_the_weights_of_its_release(tmp_path):
    names = {"start": "ppo-league", "opponents": {"ppo-classic": 1, "ppo-hard": 2}}
    released_config(tmp_path, SAMPLE.with_name("run-2"), **names)
    for recipe in (recipe_from({"format": 2, **names}, "It"), stored_recipe(tmp_path)):
        assert (recipe.start, *recipe.opponents) == ("ppo-league-v1", "ppo-classic-v1", "ppo-hard")
    assert recipe_from({"format": 3, **names}, "It").start == "ppo-league"


def test_a_league_of_format_2_keeps_its_variants_of_hard_and_its_responses(tiny, tmp_path):
    league = {"rounds": 2, "response_steps": 256, "share": 0.3}
    released_config(tmp_path, SAMPLE.with_name("run-2"), league=league, opponents={"patient": 1})
    with pytest.warns(UserWarning, match="keeps its own recipe"):
        run_curriculum([(tiny, tmp_path)], RESUME)
    response = stored_recipe(tmp_path / "response-1")
    assert (response.ppo.learning_rate, response.network.cell_bias) == (2e-3, True)


def test_a_released_league_resumes_as_a_league_with_its_own_responses(tiny, tmp_path):
    released_config(tmp_path, league={"rounds": 2, "response_steps": 256, "share": 0.3})
    with pytest.warns(UserWarning, match="keeps its own recipe"):
        run_curriculum([(tiny, tmp_path)], RESUME)
    assert (tmp_path / "round-2" / "best").exists()
    assert not (tmp_path / "state.safetensors").exists()
    response = stored_recipe(tmp_path / "response-1")
    assert (response.ppo.learning_rate, response.reward.hits, response.hiding.games) == (
        7e-4,
        0.05,
        192,
    )


def test_a_start_from_the_command_means_what_it_meant_when_the_run_began(tmp_path):
    recipe = stored_recipe(SAMPLE).changed(start="ppo-hard")
    with RunFolder(tmp_path / "new", recipe, resume=False):
        assert recipe_to_run(tmp_path / "new", recipe) == stored_recipe(tmp_path / "new") == recipe
    released_config(tmp_path / "old", start="ppo-hard")
    assert recipe_to_run(tmp_path / "old", recipe).start == "ppo-hard-v0"


@pytest.mark.parametrize(
    ("env_keywords", "keywords", "message"),
    [
        ({"max_episode_steps": 3}, {}, "no max_episode_steps"),
        ({}, {"pull": 1}, "need a 'teacher'"),
        ({}, {"pull": -1}, "bad 'pull'"),
        ({}, {"teacher": "hardd"}, "Did you mean 'hard'"),
        ({}, {"contact_share": 0}, "bad 'contact_share'"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(env_keywords, keywords, message):
    env = SalvoVecEnv("SalvoMini-v0", 2, **env_keywords)
    with pytest.raises(ValueError, match=message):
        SalvoPPO(SalvoPolicy, env, batch_size=16, **keywords).learn(1)


def test_a_teacher_is_found_by_name_and_a_callback_is_set_up_once():
    class Counter(BaseCallback):
        setups = 0

        def _init_callback(self):
            self.setups += 1

        def _on_step(self):
            return True

    env, counter = SalvoVecEnv("SalvoMini-v0", 2), Counter()
    model = SalvoPPO(SalvoPolicy, env, batch_size=16, teacher="hard", pull=1).learn(32, counter)
    assert model.metrics["imitation_loss"] > 0
    assert (counter.setups, counter.n_calls) == (1, 16)


def test_towers_saved_by_salvo_ppo_play(tmp_path):
    towers = {"network": {"body": "convolutional", "width": 4}}
    env, view = SalvoVecEnv("SalvoMini-v0", 2), Game("mini", first=0).view(0)
    model = SalvoPPO(SalvoPolicy, env, batch_size=16, reward={}, policy_kwargs=towers)
    model.save(tmp_path / "model.zip")
    action, _ = model.predict(view.observation, action_masks=view.action_mask, deterministic=True)
    assert make_agent(tmp_path / "model.zip", "mini", allow_pickle=True).act(view) == action
