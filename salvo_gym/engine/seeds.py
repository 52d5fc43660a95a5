"""Seeds as Python sees them: checked, derived from each other, and in three separate sets."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.kernels.keys import NEXT_GAME, PLACING, first_player, fork, key_for, next_seed

SeedSet: TypeAlias = Literal["training", "validation", "reporting"]

MAX_SEED = 2**64 - 1

# A seed's top two bits name its set, so that no seed is in two sets.
_TOP_BITS: dict[SeedSet, int] = {"training": 0b00, "validation": 0b10, "reporting": 0b11}
_BATCH = NEXT_GAME + 1  # A use of a seed, after those that the kernels have.


def check_seed(seed: Any) -> int:
    return whole_number("A seed", seed, 0, MAX_SEED)


def check_seed_set(among: SeedSet) -> SeedSet:
    if among not in get_args(SeedSet):
        raise unknown("seed set", among, get_args(SeedSet))
    return among


def check_seeds(seed: Any, games: NDArray[np.int64]) -> NDArray[np.uint64]:
    """A seed for each of `games`: from a list of as many, or from the batch's one seed."""
    if not np.ndim(seed):
        return batch_seeds(check_seed(seed), games)
    if len(seed) != len(games):
        raise ValueError(f"Expected one seed, or {len(games)}, not {len(seed)}.")
    if isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.ndim == 1:
        return seed.copy()
    return np.array([check_seed(one) for one in seed], np.uint64)


def batch_seeds(seed: int, games: ArrayLike) -> NDArray[np.uint64]:
    """The seeds of those games of a batch. Batches with different seeds share no game.

    Game 0 has `seed` itself, so that a batch of one is `Game(rules, seed)`. The others have
    training seeds, hashed from `seed` and the game's index.
    """
    games = np.asarray(games, np.int64)
    hashed = fork_seeds(derive_seeds([seed], _BATCH), games)
    training_seeds = hashed >> np.uint64(2)  # This clears the top two bits.
    return np.where(games == 0, np.uint64(seed), training_seeds)


def derive_seed(seed: int, use: int) -> int:
    return int(derive_seeds([seed], use)[0])


def derive_seeds(seeds: ArrayLike, uses: ArrayLike) -> NDArray[np.uint64]:
    """A seed for each use of each seed. The two broadcast."""
    return np.asarray(key_for(np.array(seeds, np.uint64, ndmin=1), uses))


def fork_seeds(seeds: NDArray[np.uint64], indices: ArrayLike) -> NDArray[np.uint64]:
    """The numbers at `indices` in the random stream that each seed starts. The two broadcast."""
    return np.asarray(fork(seeds, indices))


def following_seeds(seeds: ArrayLike) -> NDArray[np.uint64]:
    """The seeds of the games that come after those seeds' games."""
    return np.asarray(next_seed(np.array(seeds, np.uint64, ndmin=1)))


def placing_seed(game_seed: int, player: int) -> int:
    """The seed that a player is given to place its fleet, which isn't the game's own."""
    return derive_seed(game_seed, PLACING + player)


def game_seeds(
    seed: int, count: int, *, start: int = 0, among: SeedSet = "reporting"
) -> NDArray[np.uint64]:
    """The seeds of games `start` to `start + count` of a series, hashed from `seed`.

    Game `i` takes its first hash that has player `i % 2` start. So the first move alternates,
    and yet a game's seed alone replays it.
    """
    games = np.arange(start, start + count, dtype=np.uint64)
    keys = key_for(np.array([check_seed(seed)], np.uint64), games)
    top_bits = np.uint64(_TOP_BITS[among] << 62)
    while True:
        seeds: NDArray[np.uint64] = top_bits | (keys >> np.uint64(2))
        wrong = first_player(seeds) != games % 2
        if not wrong.any():
            return seeds
        keys[wrong] = fork(keys[wrong], 0)
