"""Counts of what happened in games. They add up exactly, and take the same room for any number."""

from collections import Counter
from dataclasses import dataclass, field, fields
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.arena.games import Chunk
from salvo_gym.players.runner import Forfeit

_FORFEIT_EXAMPLES = 3


@dataclass
class Tally:
    """What player 0 did. Turns are its own, and count from 1.

    Attributes:
        turns: How many games lasted each number of turns.
        pings: How many pings fell on each turn.
        repositions: How many repositions came before each turn.
        moved_ships: How many repositions moved each ship.
        forfeit_examples: The first few forfeits, of either player, with their games' numbers.
    """

    games: int = 0
    wins: int = 0
    illegal_actions: int = 0
    opponent_illegal_actions: int = 0
    forfeits: int = 0
    opponent_forfeits: int = 0
    turns: Counter[int] = field(default_factory=Counter)
    pings: Counter[int] = field(default_factory=Counter)
    repositions: Counter[int] = field(default_factory=Counter)
    moved_ships: Counter[int] = field(default_factory=Counter)
    forfeit_examples: list[tuple[int, Forfeit]] = field(default_factory=list)

    @classmethod
    def of(cls, chunk: Chunk) -> "Tally":
        games, planes = chunk.games, chunk.games.rules.actions
        players, actions = games.history()
        moved = (players == 0) & (actions >= planes.attacks)
        shot = (players == 0) & ~moved
        turn = np.cumsum(shot, axis=1)
        own_illegal, other_illegal = games.illegal_actions.sum(axis=0).tolist()
        forfeits = [(chunk.numbers[game], chunk.forfeits[game]) for game in sorted(chunk.forfeits)]
        return cls(
            games=len(games),
            wins=int((games.winners == 0).sum()),
            illegal_actions=own_illegal,
            opponent_illegal_actions=other_illegal,
            forfeits=sum(forfeit.player == 0 for _, forfeit in forfeits),
            opponent_forfeits=sum(forfeit.player == 1 for _, forfeit in forfeits),
            turns=_count(games.turns[:, 0]),
            pings=_count(turn[shot & (actions >= planes.ping(0))]),
            repositions=_count(turn[moved] + 1),
            moved_ships=_count(planes.placement_of(actions[moved])[0]),
            forfeit_examples=forfeits[:_FORFEIT_EXAMPLES],
        )

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))
        total.forfeit_examples.sort(key=itemgetter(0))
        del total.forfeit_examples[_FORFEIT_EXAMPLES:]
        return total


def _count(values: NDArray[Any]) -> Counter[int]:
    return Counter(values.tolist())
