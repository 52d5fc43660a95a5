"""A tournament's folder: its settings and finished matches, kept so that a kill loses nothing."""

import json
import operator
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from salvo_gym.arena.tournament.match import Fixture, Match
from salvo_gym.engine.seeds import check_seed
from salvo_gym.files import MEGABYTE, check_format, check_writable, read_json, replacing, write_json
from salvo_gym.schema import validated

FORMAT = 1
SIZE_LIMIT = 16 * MEGABYTE
STATE, RESULTS, GAMES = "tournament.json", "results.json", "games"


class Settings(BaseModel):
    """What a tournament has to agree in to be continued.

    Attributes:
        weights: The checksums of the networks among the agents. Version 0.1 didn't store them.
    """

    agents: list[str]
    rules: dict[str, Any]
    games: int
    cpu_limit: float | None
    seed: int
    weights: dict[str, str] | None = None


class _State(BaseModel):
    format: int = FORMAT
    settings: Settings
    matches: list[Match]


@contextmanager
def open_folder(folder: Path, seed: int | None, **settings: Any) -> Iterator["TournamentFolder"]:
    """While it is open, no other process can play in the folder."""
    check_writable(folder / STATE, overwrite=True)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another tournament is being played in {folder}.") from None
    with lock:
        yield TournamentFolder(folder, seed, **settings)


class TournamentFolder:
    """Continues the tournament in `folder`, or starts one. A seed of `None` is drawn, or kept."""

    def __init__(self, folder: Path, seed: int | None, **settings: Any) -> None:
        self._folder = folder
        self._path = folder / STATE
        stored = self._read() if self._path.exists() else None
        if seed is None:
            seed = stored.settings.seed if stored else secrets.randbits(64)
        if stored and stored.settings.weights is None:
            settings["weights"] = None
        self.settings = Settings(seed=seed, **settings)
        self._matches = {match.number: match for match in stored.matches} if stored else {}
        if stored:
            self._check_same(stored.settings)
        else:
            self._check_empty()
            self._save()

    def status(self) -> str:
        if self._matches:
            return f"Continuing {self._folder}, which has {len(self._matches)} finished matches."
        return f"If this is interrupted, run it again with --out {self._folder}"

    def find(self, fixture: Fixture) -> Match | None:
        """The result of a fixture, if it has been played."""
        match = self._matches.get(fixture.number)
        if match and (match.round, *match.players) != (fixture.round, *fixture.pairing.names):
            raise ValueError(f"{self._path} is damaged: match {match.number} is out of place.")
        return match

    def add(self, match: Match, records: bytes) -> None:
        # The games go first: a match that the state lists always has them.
        with replacing(self._folder / GAMES / f"{match.number:04}.jsonl") as file:
            file.write(records)
        self._matches[match.number] = match
        self._save()

    def write_results(self, document: Any) -> None:
        write_json(self._folder / RESULTS, document)

    def _save(self) -> None:
        matches = [self._matches[number] for number in sorted(self._matches)]
        write_json(self._path, _State(settings=self.settings, matches=matches).model_dump())

    def _read(self) -> _State:
        document = read_json(self._path, "the tournament", SIZE_LIMIT)
        check_format(document, FORMAT, str(self._path))
        try:
            state = validated(_State, document, "It")
            check_seed(state.settings.seed)
            _check_matches(state)
        except ValueError as error:
            raise ValueError(f"{self._path} is damaged: {error}") from error
        return state

    def _check_same(self, stored: Settings) -> None:
        for name, value in self.settings:
            # By their text, since Python holds a sonar of 1 equal to True.
            if _text(value) != _text(getattr(stored, name)):
                other = "another seed" if name == "seed" else f"{name} {getattr(stored, name)!r}"
                raise ValueError(
                    f"{self._folder} holds a tournament with {other:.300}. "
                    "Give the same settings to continue it, or choose another folder."
                )

    def _check_empty(self) -> None:
        if (self._folder / RESULTS).exists() or (self._folder / GAMES).exists():
            raise ValueError(
                f"{self._folder} has {RESULTS} or {GAMES}, but no {STATE} to continue from. "
                "Choose another folder."
            )


def _check_matches(state: _State) -> None:
    games, seen = state.settings.games, set()
    for match in state.matches:
        low, high = sorted(match.wins)
        is_decided = low < high and (low + high == games or 2 * low == 2 * (high - 1) == games)
        if match.number < 1 or match.number in seen:
            raise ValueError(f"The number {match.number} can't be that match's.")
        if not is_decided or any(map(operator.gt, match.forfeits, match.wins[::-1])):
            raise ValueError(f"Match {match.number} has a score that {games} games can't give.")
        seen.add(match.number)


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
