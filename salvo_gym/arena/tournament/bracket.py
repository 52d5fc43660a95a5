"""Double elimination."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]
# Plays the matches of a named round, and returns each as (winner, loser).
PlayRound: TypeAlias = Callable[[str, list[Pair]], list[Pair]]


def bracket_size(players: int) -> int:
    """The better half, rounded up to a power of two."""
    size = 2
    while 2 * size < players:
        size *= 2
    return size


def double_elimination(seeded: Sequence[str], play: PlayRound) -> str:
    """The champion among a power of two of players, given best first."""
    upper_rounds = (f"winners {number}" for number in count(1))
    lower_rounds = (f"losers {number}" for number in count(1))
    upper, lower = list(seeded), list[str]()
    while len(upper) > 1:
        upper, dropped = _split(play(next(upper_rounds), _best_with_worst(upper)))
        if lower:  # Reversing puts off rematches.
            pairs = list(zip(reversed(dropped), lower, strict=True))
            dropped, _ = _split(play(next(lower_rounds), pairs))
        lower = dropped
        if len(lower) > 1:
            lower, _ = _split(play(next(lower_rounds), _best_with_worst(lower)))
    finalists = upper[0], lower[0]
    [(winner, _)] = play("final", [finalists])
    if winner != upper[0]:  # That was the favourite's first defeat, and it takes two.
        [(winner, _)] = play("second final", [finalists])
    return winner


def _best_with_worst(players: list[str]) -> list[Pair]:
    return [(players[index], players[-1 - index]) for index in range(len(players) // 2)]


def _split(results: list[Pair]) -> tuple[list[str], list[str]]:
    return [winner for winner, _ in results], [loser for _, loser in results]
