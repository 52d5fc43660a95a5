"""The generator, and the seeds of a series of games."""

import numpy as np
import pytest

from salvo_gym import Game
from salvo_gym.engine.kernels.keys import first_player, fork, next_seed
from salvo_gym.engine.seeds import game_seeds


def test_a_stream_is_splitmix64():
    outputs = fork(np.zeros(3, np.uint64), np.arange(3))
    assert outputs.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]


def test_the_starter_is_drawn_evenly():
    starters = first_player(np.arange(40_000, dtype=np.uint64))
    assert starters.mean() == pytest.approx(0.5, abs=0.01)
    assert [Game("mini", seed).player for seed in range(20)] == starters[:20].tolist()


def test_a_series_alternates_the_starter_and_can_be_cut_anywhere():
    seeds = game_seeds(0, 20)
    assert [Game("mini", seed).player for seed in seeds] == [0, 1] * 10
    assert np.array_equal(game_seeds(0, 7, start=13), seeds[13:])


def test_series_share_no_seeds_with_each_other_or_with_training():
    series = [game_seeds(seed, 5000) for seed in range(4)]
    assert len(np.unique(series)) == 20_000
    training = np.concatenate([next_seed(series[0]), game_seeds(0, 5000, among="training")])
    validation = game_seeds(0, 5000, among="validation")
    assert training.max() < validation.min() <= validation.max() < np.min(series)


def test_each_move_has_its_own_seed_within_the_players_own_stream():
    game, streams, seeds = Game("mini", 3), set(), []
    for cell in range(12):
        view = game.view(game.player)
        streams.add((view.player, view.stream))
        seeds.append(view.seed)
        game.play(cell // 2)
    assert len({stream for _, stream in streams}) == len(streams) == 2
    assert len(set(seeds)) == 12
