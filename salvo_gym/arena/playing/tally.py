"""What is kept of finished games: each one's result, and totals of the rest."""

from array import array
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Self

import numpy as np

from salvo_gym.arena.playing.pairing import Chunk
from salvo_gym.players.agent import ReplyCounts
from salvo_gym.players.runner import Forfeit

_FORFEIT_EXAMPLES = 3


@dataclass
class Tally:
    """What player 0 did in some games. Turns are its own, and count from 1.

    Attributes:
        won: For each game in order, 1 if it won.
        turns: For each game, its turns.
        pings: How many pings fell on each turn.
        repositions: How many repositions came before each turn.
        moved_ships: How many repositions moved each ship.
        forfeit_examples: The first few forfeits, of either player, with their games' numbers.
    """

    # Unlike NumPy's arrays, these grow in place.
    won: "array[int]" = field(default_factory=partial(array, "b"))
    turns: "array[int]" = field(default_factory=partial(array, "h"))
    illegal_actions: int = 0
    opponent_illegal_actions: int = 0
    forfeits: int = 0
    opponent_forfeits: int = 0
    pings: Counter[int] = field(default_factory=Counter)
    repositions: Counter[int] = field(default_factory=Counter)
    moved_ships: Counter[int] = field(default_factory=Counter)
    forfeit_examples: list[tuple[int, Forfeit]] = field(default_factory=list)
    replies: ReplyCounts = field(default=ReplyCounts())
    opponent_replies: ReplyCounts = field(default=ReplyCounts())

    @classmethod
    def of(cls, chunk: Chunk) -> "Tally":
        games = chunk.games
        planes = games.rules.actions
        players, actions = games.history()  # Each is (games, moves).
        is_reposition = (players == 0) & (actions >= planes.attacks)
        is_attack = (players == 0) & ~is_reposition
        is_ping = is_attack & (actions >= planes.ping(0))
        turns_so_far = np.cumsum(is_attack, axis=1)
        moved_ships, *_ = planes.placement_of(actions[is_reposition])
        own_illegal, other_illegal = games.illegal_actions.sum(axis=0).tolist()
        forfeits = [(chunk.numbers[game], chunk.forfeits[game]) for game in sorted(chunk.forfeits)]
        own_replies, other_replies = chunk.replies
        return cls(
            won=array("b", (games.winners == 0).tolist()),
            turns=array("h", games.turns[:, 0].tolist()),
            illegal_actions=own_illegal,
            opponent_illegal_actions=other_illegal,
            forfeits=sum(forfeit.player == 0 for _, forfeit in forfeits),
            opponent_forfeits=sum(forfeit.player == 1 for _, forfeit in forfeits),
            pings=Counter(turns_so_far[is_ping].tolist()),
            repositions=Counter((turns_so_far[is_reposition] + 1).tolist()),
            moved_ships=Counter(moved_ships.tolist()),
            forfeit_examples=forfeits[:_FORFEIT_EXAMPLES],
            replies=own_replies,
            opponent_replies=other_replies,
        )

    @property
    def games(self) -> int:
        return len(self.won)

    def __iadd__(self, later: "Tally") -> Self:
        """Add games that came after these. Arrays and lists are extended, and counts summed."""
        for member in fields(self):
            total = getattr(self, member.name)
            total += getattr(later, member.name)
            setattr(self, member.name, total)
        del self.forfeit_examples[_FORFEIT_EXAMPLES:]
        return self
