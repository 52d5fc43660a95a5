"""Released weights, recipes and runs keep working, and so do the edges of `SalvoPPO`."""

import json
from pathlib import Path

import pytest
from stable_baselines3.common.callbacks import BaseCallback

from salvo_gym import Game, make_agent
from salvo_gym.training import SalvoPolicy, SalvoPPO, SalvoVecEnv
from salvo_gym.training.recipe import recipe_from
from salvo_gym.training.running.folder import stored_recipe

SAMPLE = Path(__file__).parents[1] / "samples" / "run-1"


def released_config(run, sample=SAMPLE, **changes):
    config = json.loads((sample / "run.json").read_text())
    config["recipe"] |= changes
    run.mkdir(exist_ok=True)
    (run / "run.json").write_text(json.dumps(config))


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


def test_a_teacher_with_only_act_follows_each_game_from_start_to_end():
    class Counting:
        """It teaches cell 0 first, then cell 1, and so on."""

        moves = 0

        def act(self, view):
            assert self.moves == view.turns
            self.moves += 1
            return self.moves - 1

    env = SalvoVecEnv("SalvoSolo-v0", 3, rules="3x4")
    model = SalvoPPO(SalvoPolicy, env, n_steps=5, batch_size=15, teacher=Counting(), pull=1)
    assert model.learn(90).metrics["imitation_loss"] > 0


def test_towers_saved_by_salvo_ppo_play(tmp_path):
    towers = {"network": {"body": "convolutional", "width": 4}}
    env, view = SalvoVecEnv("SalvoMini-v0", 2), Game("mini", first=0).view(0)
    model = SalvoPPO(SalvoPolicy, env, batch_size=16, reward={}, policy_kwargs=towers)
    model.save(tmp_path / "model.zip")
    action, _ = model.predict(view.observation, action_masks=view.action_mask, deterministic=True)
    assert make_agent(tmp_path / "model.zip", "mini", allow_pickle=True).act(view) == action
