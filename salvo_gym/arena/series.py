"""Playing the games of several pairings. Outcomes never depend on how the games are spread."""

from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from salvo_gym.arena.games import chunks, play_games
from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.records import Record
from salvo_gym.arena.tally import Tally
from salvo_gym.arena.timed import untimed
from salvo_gym.arena.workers import check_workers, run_tasks
from salvo_gym.players.agent import learns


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
    return any(learns(untimed(agent)) for agent in pairing.load_agents())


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
