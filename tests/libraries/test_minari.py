"""Datasets, as Minari loads them."""

import gymnasium as gym
import numpy as np
import pytest

from salvo_gym import Rules, SalvoAI
from salvo_gym.arena.dataset import write_dataset
from salvo_gym.arena.playing.pairing import CHUNK
from salvo_gym.engine.action_planes import FORCED_PASS
from salvo_gym.engine.seeds import game_seeds

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*illegal action")]
minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def _datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


class Careless:
    def act(self, view):
        return int(np.random.default_rng(view.seed).integers(view.rules.action_count))


class Failing(SalvoAI):
    def __init__(self, games):
        super().__init__("easy")
        self.games = games

    def act(self, view):
        if not self.games:
            raise KeyboardInterrupt
        return super().act(view)

    def end_game(self, view):
        self.games -= 1


@pytest.mark.parametrize(
    "options",
    [
        {"agent": "hard", "opponent": "medium", "rules": "mini"},
        {"agent": "hard", "solo": True},
        {"agent": "easy", "rules": Rules.of("sea-battle", placement=True, volley=2)},
        {"agent": Careless(), "opponent": "random", "rules": Rules.of("mini", placement=True)},
        {"agent": Careless(), "solo": True, "rules": "mini"},
    ],
)
def test_an_episode_is_what_its_environment_gives(options):
    write_dataset("salvo/test-v0", games=4, seed=5, **options)
    dataset = minari.load_dataset("salvo/test-v0")
    env = dataset.recover_environment()
    seeds = [each["seed"] for each in dataset.storage.get_episode_metadata(range(4))]
    assert seeds == game_seeds(5, 4, among="training").tolist()
    for episode, seed in zip(dataset, seeds, strict=True):
        start = env.reset(seed=seed)
        observations, *outcomes, infos = zip(*map(env.step, episode.actions), strict=True)
        assert np.array_equal(episode.observations, [start[0], *observations])
        assert np.array_equal(
            [episode.rewards, episode.terminations, episode.truncations], outcomes
        )
        assert episode.infos.keys() == start[1].keys()
        for key, values in episode.infos.items():
            assert np.array_equal(values, [info[key] for info in (start[1], *infos)])


def test_a_game_with_a_pass_that_no_action_stands_for_is_left_out():
    class Hesitant(SalvoAI):
        def act(self, view):
            passes = view.turns == 0 and view.first == 0
            return FORCED_PASS if passes else super().act(view)

    with pytest.warns(UserWarning, match="has 2 of the 4 games"):
        write_dataset("salvo/test-v0", Hesitant(), "random", rules="3x4", games=4)
    dataset = minari.load_dataset("salvo/test-v0")
    assert [episode.actions.max() < 12 for episode in dataset] == [True, True]


def test_chunks_follow_each_other():
    rules = Rules.of("classic", rows=2, cols=2, fleet=(2,))
    write_dataset("tiny-v0", "easy", SalvoAI("easy"), rules=rules, games=CHUNK + 2)
    dataset = minari.load_dataset("tiny-v0")
    seeds = [each["seed"] for each in dataset.storage.get_episode_metadata(range(len(dataset)))]
    assert seeds == game_seeds(0, CHUNK + 2, among="training").tolist()
    assert dataset.env_spec is None
    assert isinstance(dataset.action_space, gym.spaces.Discrete)


def test_an_interruption_keeps_the_games_that_were_written():
    with pytest.raises(KeyboardInterrupt):
        write_dataset("none-v0", Failing(0), rules="mini")
    with pytest.raises(KeyboardInterrupt):
        write_dataset("some-v0", Failing(3), rules="mini")
    assert list(minari.list_local_datasets()) == ["some-v0"]
    assert [episode.terminations[-1] for episode in minari.load_dataset("some-v0")] == [True] * 3


def test_the_command_replaces_nothing_and_stays_in_its_folder(salvo):
    words = "--rules", "mini", "--games", 2
    assert salvo("dataset", "hard", "salvo/hard-v0", *words)[0] == 0
    for dataset_id, reason in [
        ("salvo/hard-v0", "minari delete salvo/hard-v0"),
        ("hard", "has the form"),
        ("../hard-v0", "has the form"),
    ]:
        status, output = salvo("dataset", "easy", dataset_id, *words)
        assert (status, output.count("\n")) == (2, 1)
        assert reason in output
    assert minari.load_dataset("salvo/hard-v0").storage.metadata["algorithm_name"] == "hard"
