import codecs
import random
import re
from pathlib import Path

import pytest

from salvo_gym.training.recipe import RECIPES, Recipe, load_recipe
from salvo_gym.training.running.plan import Request, plan
from tests.learning.tiny import TINY

ROOT = Path(__file__).parents[2]


def test_every_shipped_recipe_loads_and_has_seeds_of_its_own():
    seeds = [load_recipe(path).seed for path in RECIPES.iterdir()]
    assert len(set(seeds)) == len(seeds) >= 6


def test_a_recipe_of_format_1_keeps_its_meaning(tmp_path):
    text = (ROOT / "tests" / "samples" / "recipe-1.toml").read_text()
    (tmp_path / "old.toml").write_text("start = 'ppo-hard'\n" + text)
    recipe = load_recipe(tmp_path / "old.toml")
    assert (recipe.game_rules.rows, recipe.ppo.envs, recipe.opponents) == (6, 32, {"hard": 1})
    assert (recipe.network.body, recipe.start) == ("convolutional", "ppo-hard-v0")
    assert (recipe.reward.game, recipe.ppo.gamma, recipe.losses.belief) == (1, 0.98, 5)


def test_the_manual_explains_every_key():
    manual = (ROOT / "docs" / "recipes.md").read_text()
    schema = Recipe.model_json_schema()
    keys = {key for table in [schema, *schema["$defs"].values()] for key in table["properties"]}
    assert {key for key in keys if not re.search(rf"[`.\[]{key}[`.\]]", manual)} == set()


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TINY.encode(),
        TINY.replace("\n", "\r\n\r\n").encode(),
        TINY.encode("utf-16"),
        TINY.replace("steps = 512", "steps = 5.12e2").encode(),
        TINY.replace('"mini"', '"Mini"').encode(),
    ],
)
def test_recipes_as_people_save_them(tmp_path, tiny, saved):
    path = tmp_path / "Größe.TOML"
    path.write_bytes(saved)
    recipe = load_recipe(path)
    assert recipe.game_rules == tiny.game_rules
    assert recipe.changed(rules="mini") == tiny


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("envs = 32", "env = 32", "unknown key 'ppo.env'. Did you mean 'envs'"),
        ("envs = 32", "envs = -1", "bad 'ppo.envs'"),
        ("envs = 32", "envs = '32'", "bad 'ppo.envs'"),
        ("envs = 32", "learning_rate = nan", "bad 'ppo.learning_rate'"),
        ("updates = 1", "sharpness = 1e39", "bad 'hiding.sharpness'"),
        ("width = 8", "widht = 8", "unknown key 'network.widht'. Did you mean 'width'"),
        ("opponents", "oponents", "Did you mean 'opponents'"),
        ('"mini"', '"minni"', "Did you mean 'mini'"),
        ('"mini"', '"mini"\nfleet_styles = ["edge"]', "Did you mean 'edges'"),
        ('"mini"', '"mini"\nformat = 99', "newer release"),
        ("[ppo]", "[league]\n[ppo]", "no longer trains leagues. Take the table out"),
        ("[ppo]", "[ppo", "not valid TOML"),
    ],
)
def test_a_bad_recipe_is_refused_by_key(tiny_file, old, new, message):
    tiny_file.write_text(TINY.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load_recipe(tiny_file)


def test_damaged_recipes_are_refused_in_one_line(tiny_file):
    rng, messages = random.Random(0), []
    for _ in range(200):
        place = rng.randrange(len(TINY))
        noise = rng.choice([b"", b"\0", b"\xff", b"[", b"=", b'"', b"9" * 5000, b"[" * 5000])
        tiny_file.write_bytes(TINY[:place].encode() + noise + TINY[place + 1 :].encode())
        try:
            load_recipe(tiny_file)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 150
    assert all(tiny_file.name in message and "\n" not in message for message in messages)


def test_a_curriculum_for_each_seed_gets_folders_of_its_own():
    curricula = plan(Request(all_levels=True, seeds=(7, 8), steps=1000, out=Path("x")))
    assert [(recipe.seed, out.as_posix()) for recipe, out in curricula[1]] == [
        (8, f"x/seed-8/ppo-{level}") for level in ("easy", "medium", "hard")
    ]
    assert {recipe.imitation.steps + recipe.ppo.steps for recipe, _ in curricula[0]} == {1000}
    starts = [run.recipe.start for run in curricula[1]]
    assert starts == [None, *(str(run.folder / "best") for run in curricula[1][:2])]


def test_the_command_can_change_the_rules_and_set_a_budget_of_time():
    (((recipe, _),),) = plan(Request(level="hard", rules="mini", options={"rows": 8}, minutes=2))
    assert (recipe.game_rules.rows, recipe.game_rules.cols, recipe.ppo.minutes) == (8, 6, 2)
    assert recipe.validation.gate == 0


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (Request(), "Choose one of"),
        (Request(level="easy", all_levels=True), "Choose one of"),
        (Request(level="hrad"), "Did you mean 'hard'"),
        (Request(recipe="ppo-leage"), "Did you mean 'ppo-league'"),
        (Request(level="easy", steps=0), "steps must be a whole number from 1"),
        (Request(level="easy", seeds=(1, 1)), "only once"),
        (Request(recipe="self-play", options={"placement": False}), "'placement' can't be false"),
    ],
)
def test_bad_choices_are_refused(request_, message):
    with pytest.raises(ValueError, match=message):
        plan(request_)
