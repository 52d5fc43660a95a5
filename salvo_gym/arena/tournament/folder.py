"""A tournament's folder: its settings and finished matches, kept so that a kill loses nothing."""

import json
import operator
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.fingerprints import Fingerprints, is_same
from salvo_gym.arena.records import read_records
from salvo_gym.arena.tournament.feedback import Observer
from salvo_gym.arena.tournament.match import Fixture, Match, Report, Sheet
from salvo_gym.atomic import replacing
from salvo_gym.engine.seeds import check_seed
from salvo_gym.files import (
    MEGABYTE,
    check_format,
    check_writable,
    locked,
    read_json,
    write_text,
)
from salvo_gym.players.registry import ShippedAgent
from salvo_gym.schema import validated

FORMAT = 2
SIZE_LIMIT = 16 * MEGABYTE
STATE, RESULTS, GAMES = "tournament.json", "results.json", "games"
FEEDBACK, PAGE, CSV, MARKDOWN = "feedback", "index.html", "standings.csv", "standings.md"
_NEW_IN_FORMAT_2 = (FEEDBACK, PAGE, CSV, MARKDOWN)


class Settings(BaseModel):
    """A tournament is continued only with the same settings, though its agents may change.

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


class _StoredSheet(BaseModel):
    format: int = FORMAT
    versions: list[str]  # Its players' fingerprints.
    abandoned_under: float | None = None  # The timeout, if a player hung or crashed.
    sheet: Sheet


@contextmanager
def open_folder(
    folder: Path, seed: int | None, timeout: float, **settings: Any
) -> Iterator["TournamentFolder"]:
    """While it is open, no other process can play in the folder."""
    check_writable(folder / STATE, overwrite=True)
    with locked(folder, "playing a tournament"):
        yield TournamentFolder(folder, seed, timeout, **settings)


class TournamentFolder:
    """Continues the tournament in `folder`, or starts one. A seed of `None` is drawn, or kept.

    Attributes:
        matches: By number, all that it holds: also those of entrants and brackets that have gone.
    """

    def __init__(self, folder: Path, seed: int | None, timeout: float, **settings: Any) -> None:
        self._folder = folder
        self._timeout = timeout
        self._path = folder / STATE
        stored = self._read() if self._path.exists() else None
        if seed is None:
            seed = stored.settings.seed if stored else secrets.randbits(64)
        agents, weights = (stored.settings.agents, stored.settings.weights) if stored else ([], {})
        self.settings = Settings(agents=agents, seed=seed, weights=weights, **settings)
        self._earlier_weights = weights or {}
        self.matches = {match.number: match for match in stored.matches} if stored else {}
        self._booked = {
            (match.round, frozenset(match.players)): (match.number, match.players)
            for match in self.matches.values()
        }
        self._free_numbers = (number for number in count(1) if number not in self.matches)
        self._entrants: Mapping[str, Entrant] = {}
        self._fingerprints: dict[Entrant, str] = {}  # As they were at the start.
        if stored:
            self._check_same(stored.settings)
        if not stored or stored.format == 1:
            self._check_absent(*_NEW_IN_FORMAT_2, *(() if stored else (RESULTS, GAMES)))

    def status(self) -> str:
        if self.matches:
            return f"Continuing {self._folder}, which has {len(self.matches)} finished matches."
        return f"To go on after an interruption or a change, add --out {self._folder}"

    def enrol(
        self,
        entrants: Mapping[str, Entrant],
        weights: dict[str, str],
        fingerprints: Fingerprints,
        *,
        may_drop: bool,
    ) -> None:
        """Entrants may join. A network's weights must stay, and so must all unless `may_drop`."""
        earlier = self.settings
        if not may_drop and not set(earlier.agents) <= set(entrants):
            raise self._other(f"agents {earlier.agents!r}")
        if any(weights.get(name, old) != old for name, old in (earlier.weights or {}).items()):
            raise self._other(f"weights {earlier.weights!r}")
        changes = {
            "agents": list(entrants),
            "weights": None if earlier.weights is None else weights,
        }
        self.settings = earlier.model_copy(update=changes)
        self._entrants = entrants
        for name, entrant in entrants.items():
            if name not in weights:
                self._fingerprints[entrant] = fingerprints.of(entrant)
            elif isinstance(entrant.spec, ShippedAgent):  # Later releases give it other names.
                self._fingerprints[entrant] = weights[name]
            else:
                self._fingerprints[entrant] = f"{weights[name]}-{fingerprints.of(entrant)}"
        self._save()

    def book(self, round: str, pair: Sequence[str]) -> tuple[int, tuple[Entrant, ...]]:
        """The number and the seating of a match: those that it had before, or else the next."""
        slot = round, frozenset(pair)
        number, players = self._booked.get(slot) or (next(self._free_numbers), pair)
        return number, tuple(self._entrants[name] for name in players)

    def has(self, fixture: Fixture) -> bool:
        """Whether it has been played, and by its players as they are now."""
        if fixture.number and fixture.number not in self.matches:
            return False
        if self._sheet_path(fixture).exists():
            stored = self._read_sheet(fixture)
            has_more_time = self._timeout > (stored.abandoned_under or self._timeout)
            is_unchanged = all(map(is_same, stored.versions, self._versions(fixture)))
            return is_unchanged and not has_more_time
        if not fixture.number or not all(map(self._cannot_change, fixture.pairing.entrants)):
            return False
        # Format 1 kept no sheets, and so no fingerprints.
        records = read_records(path) if (path := self.records(fixture)).exists() else ()
        self._write_sheet(fixture, Sheet.of(records, Observer(2)))
        return True

    def add(self, fixture: Fixture, report: Report) -> None:
        # In this order, a kill never leaves a match listed with another's games or sheet.
        if self.matches.pop(fixture.number, None):
            self._save()
        with replacing(self.records(fixture)) as file:
            file.write(report.records)
        self._write_sheet(fixture, report.sheet, self._timeout if report.had_a_stop else None)
        if report.match:
            self.matches[report.match.number] = report.match
            self._save()

    def sheet(self, fixture: Fixture) -> Sheet:
        return self._read_sheet(fixture).sheet

    def records(self, fixture: Fixture) -> Path:
        name = self._sheet_path(fixture).with_suffix(".jsonl").name
        return self._folder / (GAMES if fixture.number else FEEDBACK) / name

    def _sheet_path(self, fixture: Fixture) -> Path:
        if fixture.number:
            return self._folder / FEEDBACK / f"{fixture.number:04}.json"
        name = zlib.crc32(ascii(fixture.pairing.names).encode())
        contents = self._versions(fixture)[0].partition("-")[0]
        return self._folder / FEEDBACK / f"solo-{contents}-{name:08x}.json"

    def _cannot_change(self, entrant: Entrant) -> bool:
        has_stored_weights = entrant.name in self._earlier_weights
        return has_stored_weights or isinstance(entrant.spec, ShippedAgent)

    def _versions(self, fixture: Fixture) -> list[str]:
        """The yardstick is the one player that isn't enrolled."""
        entrants = fixture.pairing.entrants
        return [self._fingerprints.get(each) or Fingerprints().of(each) for each in entrants]

    def _write_sheet(self, fixture: Fixture, sheet: Sheet, timeout: float | None = None) -> None:
        stored = _StoredSheet(
            versions=self._versions(fixture), abandoned_under=timeout, sheet=sheet
        )
        write_text(self._sheet_path(fixture), stored.model_dump_json())

    def _read_sheet(self, fixture: Fixture) -> _StoredSheet:
        document = read_json(path := self._sheet_path(fixture), "the feedback", SIZE_LIMIT)
        check_format(document, FORMAT, str(path))
        stored = validated(_StoredSheet, document, str(path))
        if {len(stored.sheet.notes), len(stored.versions)} != {len(fixture.pairing.entrants)}:
            raise ValueError(f"{path} is damaged: it needs notes on each player.")
        return stored

    def _save(self) -> None:
        matches = [self.matches[number] for number in sorted(self.matches)]
        write_text(self._path, _State(settings=self.settings, matches=matches).model_dump_json())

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
                raise self._other(other)

    def _other(self, difference: str) -> ValueError:
        return ValueError(
            f"{self._folder} holds a tournament with {difference:.300}. "
            "Give the same settings to continue it, or choose another folder."
        )

    def _check_absent(self, *names: str) -> None:
        for path in (self._folder / name for name in names):
            if path.exists():
                raise ValueError(
                    f"{path} exists, and no {STATE} accounts for it. "
                    "Move it, or choose another folder."
                )


def _check_matches(state: _State) -> None:
    games = state.settings.games
    seen = set()
    for match in state.matches:
        low, high = sorted(match.wins)
        is_outright = low < high and low + high == games
        is_tiebreak = 2 * low == games and high == low + 1
        is_decided = is_outright or is_tiebreak
        if match.number < 1 or match.number in seen:
            raise ValueError(f"The number {match.number} can't be that match's.")
        if not is_decided or any(map(operator.gt, match.forfeits, match.wins[::-1])):
            raise ValueError(f"Match {match.number} has a score that {games} games can't give.")
        seen.add(match.number)


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
