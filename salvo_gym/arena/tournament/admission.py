"""Who plays: each submission is loaded, and plays a few games that don't count."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

from salvo_gym.arena.entrants.entrant import MAX_AGENTS, Entrant
from salvo_gym.arena.entrants.host import Traits
from salvo_gym.arena.entrants.isolated import AgentError
from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.tournament.feedback import Rejection
from salvo_gym.engine.rules import Rules
from salvo_gym.tracebacks import reason_of, traceback_of

# Calls each task, here or on workers, and gives the results in any order.
Run: TypeAlias = Callable[[Iterable[Callable[[], Any]]], Iterator[Any]]

TRIAL_GAMES = 5


def try_out(
    submissions: list[Entrant], rules: Rules, run: Run, *, progress: bool
) -> dict[str, Traits | Rejection]:
    """By name, what each submission is, or else why it can't play."""
    verdicts = {}
    with progress_bar("Submissions", len(submissions), is_shown=progress) as advance:
        for name, verdict in run(partial(_trial, entrant, rules) for entrant in submissions):
            verdicts[name] = verdict
            advance(1)
    return verdicts


def check_enough(entrants: Mapping[str, object], rejected: list[Rejection]) -> None:
    if not 2 <= len(entrants) <= MAX_AGENTS:
        why = "".join(f"\n  {each.agent}: {each.reason}" for each in rejected)
        raise ValueError(f"Name 2 to {MAX_AGENTS} agents that can play, not {len(entrants)}.{why}")


def _trial(entrant: Entrant, rules: Rules) -> tuple[str, Traits | Rejection]:
    """An exception in a game only forfeits it. A failure to load, a hang or a crash is raised."""
    pairing = Pairing((entrant, Entrant("easy")), rules, TRIAL_GAMES, seed=0, fouls=(AgentError,))
    try:
        with logging_to(bytearray()):
            deque(play_games(pairing, range(TRIAL_GAMES)), maxlen=0)
    except ChildProcessError as error:
        rejection = Rejection(
            entrant.name, entrant.spec.name, reason_of(error), traceback_of(error)
        )
        return entrant.name, rejection
    assert entrant.traits
    return entrant.name, entrant.traits
