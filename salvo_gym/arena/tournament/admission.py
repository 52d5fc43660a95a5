"""Who plays in a tournament, and why the others don't."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from salvo_gym.arena.entrants.entrant import MAX_AGENTS, Entrant, weights_of
from salvo_gym.arena.entrants.host import Traits
from salvo_gym.arena.entrants.isolated import AgentError
from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.arena.entrants.submissions import Entry, Submission
from salvo_gym.arena.playing.pairing import Pairing, play_games
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.tournament.feedback import Rejection
from salvo_gym.arena.workers.pool import CallAll
from salvo_gym.engine.rules import Rules
from salvo_gym.players.registry import RELEASED_PPO_NAMES
from salvo_gym.tracebacks import reason_of, traceback_of

TRIAL_GAMES = 5


class Roster:
    """Making one loads every agent but the submissions, so a mistyped one is refused at once.

    Attributes:
        entrants: Those who play, by name, in the order of entry.
        rejected: The submissions that don't.
        weights: By name, the checksums of the networks that aren't submissions.
        submitted_code: The Python file or the folder that each author handed in.
        has_submissions: Whether there is any submission, even one that doesn't play.
    """

    def __init__(
        self,
        entries: Mapping[str, Entry],
        rules: Rules,
        *,
        cpu_limit: float | None,
        timeout: float,
        allow_pickle: bool,
    ) -> None:
        self._rules = rules
        self._enter = partial(
            Entrant, allow_pickle=allow_pickle, cpu_limit=cpu_limit, is_reused=True
        )
        self.entrants: dict[str, Entrant] = {}
        self.rejected: list[Rejection] = []
        self.weights: dict[str, str] = {}
        self.submitted_code: list[Path] = []
        self.has_submissions = any(isinstance(each, Submission) for each in entries.values())

        for name, entry in entries.items():
            if not isinstance(entry, Submission):
                self.entrants[name] = self._enter(entry, name=name)
            elif entry.file is None:
                self.rejected.append(Rejection(name, str(entry.path), entry.problem))
            else:
                self.entrants[name] = self._enter(entry.file, name=name, timeout=timeout)
                if entry.has_python:
                    self.submitted_code.append(entry.path)
        self._check_size()

        for name, entrant in self.entrants.items():
            if not entrant.is_submission:
                checksum = weights_of(entrant.load(rules))
                # "ppo" is another network against each opponent.
                if checksum and not entrant.spec.depends_on_opponent:
                    self.weights[name] = checksum

    def try_out_submissions(self, call_all: CallAll, *, progress: bool) -> None:
        """Each plays a few games that don't count. One that can't is rejected."""
        submissions = [each for each in self.entrants.values() if each.is_submission]
        trials = [partial(_try_out, each, self._rules) for each in submissions]
        with progress_bar("Submissions", len(trials), is_shown=progress) as advance:
            for index, verdict in call_all(trials):
                if isinstance(verdict, Rejection):
                    self.rejected.append(verdict)
                    del self.entrants[verdict.agent]
                else:
                    submissions[index].traits = verdict
                advance(1)
        self.rejected.sort(key=lambda each: each.agent)
        self._check_size()

    def restore_shipped_weights(self, stored: dict[str, str] | None) -> None:
        """Go on with the shipped weights that an earlier release began the tournament with.

        Args:
            stored: The folder's checksums by name, or `None` from release 0.1, which stored none.
        """
        for name in self.weights:
            prefix = f"{self.entrants[name].spec.name.lower()}-v"
            versions = [each for each in RELEASED_PPO_NAMES if each.startswith(prefix)]
            if stored is not None:
                versions = [each for each in versions if self._has_weights(each, stored.get(name))]
            if versions:  # Those of release 0.1 come first.
                self.entrants[name] = self._enter(versions[0], name=name)
                checksum = weights_of(self.entrants[name].load(self._rules))
                assert checksum
                self.weights[name] = checksum

    def _has_weights(self, shipped_name: str, checksum: str | None) -> bool:
        if checksum:
            with suppress(ValueError):  # The weights of release 0.1 play only their own rules.
                return weights_of(Entrant(shipped_name).load(self._rules)) == checksum
        return False

    def _check_size(self) -> None:
        size = len(self.entrants)
        if not 2 <= size <= MAX_AGENTS:
            reasons = "".join(f"\n  {each.agent}: {each.reason}" for each in self.rejected)
            raise ValueError(f"Name 2 to {MAX_AGENTS} agents that can play, not {size}.{reasons}")


def _try_out(submission: Entrant, rules: Rules) -> Traits | Rejection:
    """An exception in a game only forfeits it. A failure to load, a hang or a crash rejects."""
    entrant = submission.without_cpu_limit()
    pairing = Pairing((entrant, Entrant("easy")), rules, TRIAL_GAMES, seed=0, fouls=(AgentError,))
    try:
        with logging_to(bytearray()):
            list(play_games(pairing, range(TRIAL_GAMES)))
    except ChildProcessError as error:
        return Rejection(entrant.name, entrant.spec.name, reason_of(error), traceback_of(error))
    assert entrant.traits
    return entrant.traits
