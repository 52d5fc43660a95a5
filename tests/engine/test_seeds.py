"""The generator, and the seeds of a series of games."""

import numpy as np
import pytest

from salvo_gym import Game, Games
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


def test_batches_share_no_game_with_each_other_or_with_the_games_that_follow():
    batches = [Games("mini", 500, seed) for seed in range(8)]
    seeds = [games.seeds for games in batches]
    for games in batches:
        games.reset()
        seeds.append(games.seeds)
    assert len(np.unique(seeds)) == 16 * 500
    assert np.max(seeds) < 2**62  # All are training seeds.


@pytest.mark.parametrize("seed", [0, 7, 2**64 - 1])
def test_a_game_of_a_batch_depends_on_the_seed_and_its_index_alone(seed):
    seeds = Games("mini", 9, seed).seeds.tolist()
    assert seeds[0] == Game("mini", seed).seed == seed
    assert Games("mini", 4, seed).seeds.tolist() == seeds[:4]
    games = Games("mini", 9, seed=list(range(9)))
    games.reset([5, 2], seed=seed)
    assert games.seeds.tolist() == [0, 1, seeds[2], 3, 4, seeds[5], 6, 7, 8]


def test_each_move_has_its_own_seed_within_the_players_own_stream():
    game, streams, seeds = Game("mini", 3), set(), []
    for cell in range(12):
        view = game.view(game.player)
        streams.add((view.player, view.stream))
        seeds.append(view.seed)
        game.play(cell // 2)
    assert len({stream for _, stream in streams}) == len(streams) == 2
    assert len(set(seeds)) == 12
