import re
import zlib
from pathlib import Path

import pytest
from scipy.stats import binomtest

from salvo_gym import Game, Rules, make_agent
from salvo_gym.agents.neural.checkpoint import read_description
from salvo_gym.arena import evaluate
from salvo_gym.players.registry import PPO_NAMES, RELEASED_PPO_NAMES
from salvo_gym.players.stored import WEIGHTS
from salvo_gym.training.recipe import load_recipe, recipe_from

CHECKPOINTS = Path(__file__).parents[2] / "checkpoints"


def card(name):
    return (CHECKPOINTS / name / "README.md").read_text()


@pytest.mark.parametrize("name", [name for name in PPO_NAMES if name != "ppo-classic"])
def test_it_still_wins_as_often_as_its_card_says(name):
    opponent, games, wins = re.search(r"\| `(\w+)` \| (\d+) \| (\d+) \|", card(name)).groups()
    result = evaluate(name, opponent, games=500)
    interval = binomtest(result.wins, result.games).proportion_ci(0.999)
    assert interval.low <= int(wins) / int(games) <= interval.high
    assert result.illegal_actions == 0


def test_ppo_classic_still_needs_the_shots_that_its_card_says():
    published = float(re.search(r"([\d.]+) ± [\d.]+ shots", card("ppo-classic"))[1])
    result = evaluate("ppo-classic", solo=True, games=750)
    assert result.mean_turns == pytest.approx(published, abs=3.3 * result.mean_turns_se)


@pytest.mark.parametrize("name", PPO_NAMES)
def test_it_is_small_and_came_from_the_shipped_recipe(name):
    assert (CHECKPOINTS / name / WEIGHTS).stat().st_size < 2_000_000
    used = recipe_from(read_description(CHECKPOINTS / name).training["recipe"], name)
    shipped = load_recipe(name)
    assert used.changed(start=shipped.start, format=shipped.format) == shipped


# Of each agent's moves in two games, as the release that shipped it played them.
MOVE_CHECKSUMS = {
    "ppo-easy-v0": 725536667,
    "ppo-medium-v0": 1079907376,
    "ppo-hard-v0": 1219909882,
    "ppo-league-v0": 2000820283,
    "ppo-classic-v0": 1598297813,
    "ppo-league-v1": 2168675482,
    "ppo-classic-v1": 475091987,
}


@pytest.mark.parametrize("name", RELEASED_PPO_NAMES)
def test_the_released_weights_play_move_for_move_as_they_did(name):
    rules = "classic" if "classic" in name else "salvo"
    players, actions = (make_agent(name, rules), make_agent("hard", rules)), []
    for game in (Game(rules, seed) for seed in range(2)):
        while game.player is not None:
            action = players[game.player].act(game.view(game.player))
            actions += [action] * (game.player == 0)
            game.play(action)
    assert zlib.crc32(str(actions).encode()) == MOVE_CHECKSUMS[name]


@pytest.mark.parametrize("name", ["ppo-hard", "ppo-hard-v0", "ppo-classic", "ppo-classic-v0"])
def test_under_placement_it_takes_the_seeded_fleet_and_plays_as_ever(name):
    rules = Rules.of("classic" if "classic" in name else "salvo")
    results = [evaluate(name, rules=Rules.of(rules, placement=on), games=4) for on in (False, True)]
    assert results[0].mean_turns == results[1].mean_turns
    assert results[1].illegal_actions == 0


def test_its_heat_map_points_beside_a_hit():
    fleet = [(4, 2, "H"), (0, 0, "H"), (1, 0, "H"), (8, 0, "H"), (9, 0, "H")]
    game = Game(fleets=(None, fleet), solo=True)
    game.play(44)
    heat = make_agent("ppo-hard").heat_map(game.view(0))
    assert heat[4, 4] == 0
    assert heat.argmax() in (34, 43, 45, 54)
