"""Playing several pairings, here or on workers, and counting what happens.

The counts never depend on how the games are spread.
"""

from array import array
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.arena.entrants.isolated import learns_over_match
from salvo_gym.arena.playing.pairing import Chunk, Pairing, chunks, play_games
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.records import Record
from salvo_gym.arena.workers.pool import check_workers, run_tasks
from salvo_gym.players.agent import ReplyCounts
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
    replies: ReplyCounts = field(default=ReplyCounts())
    opponent_replies: ReplyCounts = field(default=ReplyCounts())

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
            replies=chunk.replies[0],
            opponent_replies=chunk.replies[1],
        )

    def __add__(self, other: "Tally") -> "Tally":
        total = Tally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))
        total.forfeit_examples.sort(key=itemgetter(0))
        del total.forfeit_examples[_FORFEIT_EXAMPLES:]
        return total


def _count(values: NDArray[Any]) -> Counter[int]:
    return Counter(values.tolist())


@dataclass(frozen=True)
class Spread:
    """Where games are played, and whether a bar follows them."""

    workers: int = 1
    ray: str | None = None
    progress: bool = False


@dataclass
class Outcome:
    """Games of the `index`-th pairing, from `start` on. `wins` and `turns` are player 0's."""

    index: int
    start: int
    tally: Tally = field(default_factory=Tally)
    wins: "array[int]" = field(default_factory=partial(array, "i"))
    turns: "array[int]" = field(default_factory=partial(array, "i"))
    records: list[Record] = field(default_factory=list)


def play_series(
    pairings: Sequence[Pairing], spread: Spread, *, is_recorded: bool
) -> Generator[Outcome, None, None]:
    """Each pairing's games in order. Those that learn go first, and the others keep abreast."""
    check_workers(spread.workers, spread.ray)
    # Loading them here also refuses an unknown or unfit agent before any work.
    is_learned = list(map(_is_learned, pairings))
    parts = _parts(pairings, is_learned)
    # A learner's match can't be shared out. Alone it stays here, where its records can stream.
    if (spread.workers == 1 and spread.ray is None) or is_learned == [True]:
        outcomes = (each for part in parts for each in _play(pairings, is_recorded, part))
    else:
        play = partial(_play_whole, pairings, is_recorded)
        outcomes = run_tasks(play, parts, workers=spread.workers, ray=spread.ray)
    total = sum(pairing.games for pairing in pairings)
    with closing(outcomes), progress_bar("Games", total, is_shown=spread.progress) as advance:
        for outcome in outcomes:
            advance(outcome.tally.games)
            yield outcome


def _is_learned(pairing: Pairing) -> bool:
    return any(map(learns_over_match, pairing.load_agents()))


def _parts(pairings: Sequence[Pairing], is_learned: list[bool]) -> Iterator[tuple[int, range]]:
    """A pairing's index and some of its games. All pairings have as many games."""
    games, indices = range(pairings[0].games), range(len(pairings))
    shared = [index for index in indices if not is_learned[index]]
    return chain(
        ((index, games) for index in indices if is_learned[index]),
        ((index, numbers) for numbers in chunks(games) for index in shared),
    )


def _play(
    pairings: Sequence[Pairing], is_recorded: bool, part: tuple[int, range]
) -> Iterator[Outcome]:
    index, numbers = part
    with closing(play_games(pairings[index], numbers)) as batches:
        for chunk in batches:
            yield Outcome(
                index,
                chunk.numbers.start,
                Tally.of(chunk),
                wins=array("i", (chunk.games.winners == 0).tolist()),
                turns=array("i", chunk.games.turns[:, 0].tolist()),
                records=list(chunk.records()) if is_recorded else [],
            )


def _play_whole(pairings: Sequence[Pairing], is_recorded: bool, part: tuple[int, range]) -> Outcome:
    index, numbers = part
    whole = Outcome(index, numbers.start)
    for outcome in _play(pairings, is_recorded, part):
        whole.tally += outcome.tally
        whole.wins += outcome.wins
        whole.turns += outcome.turns
        whole.records += outcome.records
    return whole
