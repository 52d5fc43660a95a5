"""Salvo's workloads. Each call does a moment's work, and returns how many units it did.

They use only public names, so that they run on the last release too.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import cycle, islice
from multiprocessing import get_context
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from salvo_gym import Game, Games, make_agent
from salvo_gym.arena import evaluate

Workload: TypeAlias = Callable[[], int]

_STEPS_PER_CALL = 60_000
_CALLS_SIDE_BY_SIDE = 2
_MIDGAME_MOVES = 30


def rate(workload: Workload, clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    return workload() / (clock() - start)


def shuffled_cells(count: int, cells: int = 100) -> np.ndarray:
    """Random legal shots, drawn ahead so that choosing them isn't timed."""
    return np.random.default_rng(0).permuted(np.tile(np.arange(cells), (count, 1)), axis=1)


def play_episodes(env: Any, orders: list[list[Any]]) -> int:
    steps = 0
    for order in orders:
        env.reset()
        for action in order:
            _, _, terminated, truncated, _ = env.step(action)
            steps += 1
            if terminated or truncated:
                break
    return steps


def single(opponent: str) -> Workload:
    env = gym.make("Salvo-v0", opponent=opponent)
    env.reset(seed=0)
    orders = shuffled_cells(150).tolist()
    return lambda: play_episodes(env, orders)


def vector(batch: int, opponent: str = "hard", *, reuse: bool = False, **keywords: Any) -> Workload:
    """The calls that only reset a game are timed, but not counted as steps."""
    envs: Any = gym.make_vec("Salvo-v0", batch, opponent=opponent, **keywords)
    observations, info = envs.reset(seed=0)
    if reuse:
        envs.write_into(observations, info["action_mask"])
    # Any run of a cycle is free of repeats, so each game's shots are legal wherever it starts.
    actions = cycle(np.ascontiguousarray(shuffled_cells(batch, envs.rules.cells).T))
    calls = min(max(_STEPS_PER_CALL // batch, 4), 1000)

    def play() -> int:
        steps = calls * batch
        for action in islice(actions, calls):
            _, _, terminated, _, _ = envs.step(action)
            steps -= np.count_nonzero(terminated)
        return int(steps)

    for _ in range(math.ceil(1.5 * envs.rules.cells / calls)):  # Until the games are out of step.
        play()
    return play


def side_by_side(batch: int) -> Workload:
    """Two processes that share nothing, which shows what a second core can give at all."""
    own = vector(batch)
    pool = ProcessPoolExecutor(1, get_context("spawn"))

    def play() -> int:
        other = pool.submit(_play_in_worker, batch)
        return sum(own() for _ in range(_CALLS_SIDE_BY_SIDE)) + other.result()

    return play


def _play_in_worker(batch: int) -> int:
    return sum(_kept_vector(batch)() for _ in range(_CALLS_SIDE_BY_SIDE))


_kept_vector = cache(vector)


def both_seats(count: int = 1024) -> Workload:
    """`Games.step` with random legal shots, the observations, the masks and resets."""
    games = Games("salvo", count)
    # Each cell comes twice in a row, once for each player.
    actions = cycle(np.ascontiguousarray(shuffled_cells(count).T).repeat(2, axis=0))

    def play() -> int:
        for action in islice(actions, _STEPS_PER_CALL // count):
            games.step(action)
            games.reset(games.players < 0)
            assert len(games.observations) == len(games.action_masks)
        return _STEPS_PER_CALL // count * count

    for _ in range(8):  # Until the games are out of step.
        play()
    return play


def _midgame() -> Games:
    games = Games()
    hard = make_agent("hard")
    for _ in range(_MIDGAME_MOVES):
        games.step(hard.act_batch(games.views()))
    return games


def batch_copies() -> Workload:
    games = _midgame()
    indices = np.zeros(1024, np.int64)
    return lambda: sum(len(games.copy(indices, seed)) for seed in range(50))


def native_rollouts() -> Workload:
    games = _midgame()
    indices = np.zeros(1024, np.int64)
    return lambda: sum(len(games.copy(indices, s).play_out("hard", "hard")) for s in range(4))


def network_moves() -> Workload:
    """`ppo-hard`, one view at a time, on the positions of a game of `hard` against `hard`."""
    game = Game()
    hard = make_agent("hard")
    agent = make_agent("ppo-hard")
    views = []
    while game.player is not None:
        views.append(game.view(game.player))
        game.play(hard.act(views[-1]))
    return lambda: len([agent.act(view) for view in views])


def frames() -> Workload:
    """Of a game's middle, with both boards marked."""
    env = gym.make("Salvo-v0", opponent="hard", render_mode="rgb_array")
    env.reset(seed=0)
    for action in range(0, 100, 5):
        env.step(action)
    return lambda: sum(env.render() is not None for _ in range(20))


def duels() -> Workload:
    return lambda: evaluate("hard", "hard", games=1000).games
