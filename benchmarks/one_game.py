"""Copies and rollouts a second through `Game` alone, which every release has.

It prints both rates for whichever Salvo it finds, so that `speed` can run it on an earlier one.
"""

import time
from collections.abc import Callable
from statistics import median

from salvo_gym import Game, make_agent

MIDGAME_MOVES = 30


def play(game: Game, moves: int = 10**6) -> Game:
    hard = make_agent("hard")
    while game.player is not None and (moves := moves - 1) >= 0:
        game.play(hard.act(game.view(game.player)))
    return game


def rate(work: Callable[[], object], repeats: int) -> float:
    rates = []
    for _ in range(15):
        start = time.process_time()
        for _ in range(repeats):
            work()
        rates.append(repeats / (time.process_time() - start))
    return median(rates)


if __name__ == "__main__":
    midgame = play(Game(), MIDGAME_MOVES)
    print(rate(midgame.copy, 2000), rate(lambda: play(midgame.copy()), 20))
