"""A tournament's folder: its settings and finished matches, kept so that a kill loses nothing."""

import json
import secrets
import zlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.fingerprints import Fingerprints, contents_part, is_same
from salvo_gym.arena.records import read_records
from salvo_gym.arena.tournament.admission import Roster
from salvo_gym.arena.tournament.feedback import Notes, NoteTaker
from salvo_gym.arena.tournament.match import Fixture, Match, PlayedFixture
from salvo_gym.atomic import replacing
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.files import MEGABYTE, check_format, read_json, write_text
from salvo_gym.players.registry import ShippedAgent
from salvo_gym.schema import validated

FORMAT = 2
SIZE_LIMIT = 16 * MEGABYTE

STATE = "tournament.json"
RESULTS = "results.json"
GAMES = "games"
FEEDBACK = "feedback"
PAGE = "index.html"
CSV = "standings.csv"
MARKDOWN = "standings.md"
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


class _StateFile(BaseModel):
    format: int = FORMAT
    settings: Settings
    matches: list[Match]


class _PlayersNotes(BaseModel):
    notes: list[Notes]


class _FeedbackFile(BaseModel):
    """All that is kept of a fixture besides its score and its records."""

    format: int = FORMAT
    versions: list[str]  # Its players' fingerprints.
    abandoned_under: float | None = None  # The timeout, if a player hung or crashed.
    sheet: _PlayersNotes


class TournamentFolder:
    """Continues the tournament in `folder`, or starts one. A seed of `None` is drawn, or kept.

    Attributes:
        matches: By number, all that it holds: also those of entrants and brackets that have gone.
    """

    def __init__(
        self,
        folder: Path,
        rules: Rules,
        games: int,
        seed: int | None,
        *,
        cpu_limit: float | None,
        timeout: float,
    ) -> None:
        self._folder = folder
        self._path = folder / STATE
        self._timeout = timeout
        self._fingerprints: dict[Entrant, str] = {}  # As they were when this run began.
        self.settings = Settings(
            agents=[],
            rules=rules.to_json(),
            games=games,
            cpu_limit=cpu_limit,
            seed=secrets.randbits(64) if seed is None else seed,
            weights={},
        )
        self.matches: dict[int, Match] = {}
        if self._path.exists():
            stored = self._read()
            self._check_same(stored.settings, with_seed=seed is not None)
            if stored.format == 1:
                self._check_absent(*_NEW_IN_FORMAT_2)
            self.settings = stored.settings
            self.matches = {match.number: match for match in stored.matches}
        else:
            self._check_absent(*_NEW_IN_FORMAT_2, RESULTS, GAMES)

        self._earlier_weights = self.settings.weights or {}
        self._earlier_matches = {
            (match.round, frozenset(match.players)): match for match in self.matches.values()
        }
        self._free_numbers = (number for number in count(1) if number not in self.matches)

    def status(self) -> str:
        if self.matches:
            return f"Continuing {self._folder}, which has {len(self.matches)} finished matches."
        return f"To go on after an interruption or a change, add --out {self._folder}"

    def enrol(self, roster: Roster) -> None:
        """Entrants may join, and may leave if there are submissions. Weights can't change."""
        has_left = not set(self.settings.agents) <= set(roster.entrants)
        if has_left and not roster.has_submissions:
            raise self._refusal(f"agents {self.settings.agents!r}")
        for name, checksum in self._earlier_weights.items():
            if roster.weights.get(name, checksum) != checksum:
                raise self._refusal(f"weights {self._earlier_weights!r}")
        self.settings.agents = list(roster.entrants)
        if self.settings.weights is not None:
            self.settings.weights = roster.weights

        fingerprints = Fingerprints(roster.submitted_code)
        for name, entrant in roster.entrants.items():
            weights = roster.weights.get(name)
            if weights is None:
                self._fingerprints[entrant] = fingerprints.of(entrant)
            elif isinstance(entrant.spec, ShippedAgent):  # Later releases give it other names.
                self._fingerprints[entrant] = weights
            else:
                self._fingerprints[entrant] = f"{weights}-{fingerprints.of(entrant)}"
        self._save()

    def book(self, round: str, pair: Sequence[str]) -> tuple[int, Sequence[str]]:
        """A match's number and seating. One that was played before keeps both, and its boards."""
        if earlier := self._earlier_matches.get((round, frozenset(pair))):
            return earlier.number, earlier.players
        return next(self._free_numbers), pair

    def has(self, fixture: Fixture) -> bool:
        """Whether it has been played, and by its players as they are now."""
        is_match = not fixture.pairing.solo
        if is_match and fixture.number not in self.matches:
            return False
        if not self._feedback_path(fixture).exists():
            return is_match and self._adopt_from_format_1(fixture)
        stored = self._read_feedback(fixture)
        if stored.abandoned_under and stored.abandoned_under < self._timeout:
            return False
        return all(map(is_same, stored.versions, self._fingerprints_in(fixture)))

    def add(self, fixture: Fixture, played: PlayedFixture) -> None:
        # In this order, a kill never leaves a match listed with another's games or feedback.
        if fixture.number in self.matches:
            del self.matches[fixture.number]
            self._save()
        with replacing(self.records_path(fixture)) as file:
            file.write(played.records)
        abandoned_under = self._timeout if played.hung_or_crashed else None
        self._write_feedback(fixture, played.notes, abandoned_under)
        if played.match:
            self.matches[fixture.number] = played.match
            self._save()

    def notes(self, fixture: Fixture) -> list[Notes]:
        """On each of its players."""
        return self._read_feedback(fixture).sheet.notes

    def records_path(self, fixture: Fixture) -> Path:
        path = self._feedback_path(fixture).with_suffix(".jsonl")
        return path if fixture.pairing.solo else self._folder / GAMES / path.name

    def _feedback_path(self, fixture: Fixture) -> Path:
        if not fixture.pairing.solo:
            return self._folder / FEEDBACK / f"{fixture.number:04}.json"
        [fingerprint] = self._fingerprints_in(fixture)
        name = zlib.crc32(ascii(fixture.pairing.names).encode())
        return self._folder / FEEDBACK / f"solo-{contents_part(fingerprint)}-{name:08x}.json"

    def _fingerprints_in(self, fixture: Fixture) -> list[str]:
        """The yardstick is the one player that isn't enrolled."""
        entrants = fixture.pairing.entrants
        return [self._fingerprints.get(each) or Fingerprints().of(each) for each in entrants]

    def _adopt_from_format_1(self, fixture: Fixture) -> bool:
        """Keep a match that has no fingerprints if its players can't have changed, and say so."""
        for entrant in fixture.pairing.entrants:
            has_stored_weights = entrant.name in self._earlier_weights
            if not has_stored_weights and not isinstance(entrant.spec, ShippedAgent):
                return False
        note_taker = NoteTaker(players=2)
        if self.records_path(fixture).exists():
            for number, record in enumerate(read_records(self.records_path(fixture)), 1):
                note_taker.note_game(number, record)
        self._write_feedback(fixture, note_taker.notes(), abandoned_under=None)
        return True

    def _write_feedback(
        self, fixture: Fixture, notes: list[Notes], abandoned_under: float | None
    ) -> None:
        stored = _FeedbackFile(
            versions=self._fingerprints_in(fixture),
            abandoned_under=abandoned_under,
            sheet=_PlayersNotes(notes=notes),
        )
        write_text(self._feedback_path(fixture), stored.model_dump_json())

    def _read_feedback(self, fixture: Fixture) -> _FeedbackFile:
        path = self._feedback_path(fixture)
        document = read_json(path, "the feedback", SIZE_LIMIT)
        check_format(document, FORMAT, str(path))
        stored = validated(_FeedbackFile, document, str(path))
        players = len(fixture.pairing.entrants)
        if len(stored.sheet.notes) != players or len(stored.versions) != players:
            raise ValueError(f"{path} is damaged: it needs notes on each player.")
        return stored

    def _save(self) -> None:
        matches = [self.matches[number] for number in sorted(self.matches)]
        write_text(
            self._path, _StateFile(settings=self.settings, matches=matches).model_dump_json()
        )

    def _read(self) -> _StateFile:
        document = read_json(self._path, "the tournament", SIZE_LIMIT)
        check_format(document, FORMAT, str(self._path))
        try:
            state = validated(_StateFile, document, "It")
            check_seed(state.settings.seed)
            _check_matches(state)
        except ValueError as error:
            raise ValueError(f"{self._path} is damaged: {error}") from error
        return state

    def _check_same(self, stored: Settings, *, with_seed: bool) -> None:
        for name in ("rules", "games", "cpu_limit"):
            earlier = getattr(stored, name)
            # By their text, since Python holds a sonar of 1 equal to True.
            if _as_text(earlier) != _as_text(getattr(self.settings, name)):
                raise self._refusal(f"{name} {earlier!r}")
        if with_seed and stored.seed != self.settings.seed:
            raise self._refusal("another seed")

    def _refusal(self, difference: str) -> ValueError:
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


def _check_matches(state: _StateFile) -> None:
    games = state.settings.games
    seen = set()
    for match in state.matches:
        low, high = sorted(match.wins)
        is_outright = low < high and low + high == games
        is_tiebreak = 2 * low == games and high == low + 1
        losses = match.wins[::-1]
        forfeits_are_losses = all(
            forfeits <= lost for forfeits, lost in zip(match.forfeits, losses, strict=True)
        )
        if match.number < 1 or match.number in seen:
            raise ValueError(f"The number {match.number} can't be that match's.")
        if not (is_outright or is_tiebreak) or not forfeits_are_losses:
            raise ValueError(f"Match {match.number} has a score that {games} games can't give.")
        seen.add(match.number)


def _as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
