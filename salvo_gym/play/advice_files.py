"""A game's reports as a text file: a format, the rules and a seed, and then the typed lines."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.files import MEGABYTE, check_format, parse_json, read_text, write_text
from salvo_gym.play.advice import Adviser
from salvo_gym.play.refusals import RefusedError
from salvo_gym.text import printable

Setting = TypeVar("Setting")

FORMAT = 2
MAX_CHARACTERS = MEGABYTE

_SETTING = re.compile(r"(format|rules|seed)\b[\s:=]*(.*)", re.IGNORECASE)


class _FileLine(NamedTuple):
    number: int
    report: str
    comment: str


class AdviceFile:
    """A file that is read if it `exists`, and then written again with its comments.

    Attributes:
        rules: Those that it names, if it does.
        seed: The one that it names, if it does.
    """

    def __init__(self, path: Path, *, exists: bool) -> None:
        self.path = path
        self.rules: Rules | None = None
        self.seed: int | None = None
        self._lines: list[_FileLine] = []
        # Each key is the number of reports that come before those comments.
        self._comments: dict[int, list[str]] = defaultdict(list)
        self._text = self._read() if exists else ""
        for number, line in enumerate(self._text.split("\n"), 1):
            # Joining files leaves their byte-order marks at the starts of lines.
            report, mark, comment = line.lstrip("\ufeff").partition("#")
            if setting := _SETTING.fullmatch(report.strip()):
                name, value = setting.groups()
                self._set(name.lower(), value, f"{path}, line {number}")
                report = ""
            self._lines.append(_FileLine(number, report.strip(), f"{mark}{comment}".rstrip()))

    @property
    def has_reports(self) -> bool:
        return any(line.report for line in self._lines)

    def load_into(self, adviser: Adviser) -> None:
        """Give a new adviser the reports, or raise a `ValueError` with the first line at fault."""
        # A fleet that fits the last position fits all before it, so one search is enough.
        with suppress(ValueError):
            self._load_into(adviser, trusted=True)
            if adviser.positions[-1].chances is not None:
                return
        self._load_into(adviser, trusted=False)

    def save(self, adviser: Adviser) -> None:
        text = self._text_of(adviser)
        if self.path.exists() and self._read() != self._text:
            raise ValueError(
                f"{self.path} has changed since it was read, so your last line was not saved. "
                "Run the command again to go on from the file."
            )
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"{self.path} would grow past the limit of 1 MB, so it is left as it was. "
                "Shorten its comments."
            )
        write_text(self.path, text)
        self._text = self._read()

    def _text_of(self, adviser: Adviser) -> str:
        presets = (name for name in PRESETS if Rules.of(name) == adviser.rules)
        rules = next(presets, json.dumps(adviser.rules.to_json()))
        lines = [f"format {FORMAT}", f"rules {rules}", f"seed {adviser.seed}"]
        reports = [position.line for position in adviser.positions[1:]]
        for index, report in enumerate(reports):
            lines += self._comments.get(index, [])
            lines.append(report)
        for index, comments in sorted(self._comments.items()):
            if index >= len(reports):  # They end the file, or their reports were taken back.
                lines += comments
        return "\n".join(lines) + "\n"

    def _read(self) -> str:
        return read_text(self.path, "the game", MAX_CHARACTERS)

    def _set(self, name: str, value: str, place: str) -> None:
        number = int(value) if re.fullmatch("[0-9]{1,20}", value) else value
        if name == "format":
            check_format({"format": number}, FORMAT, f"{place},")
            return
        try:
            if name == "seed":
                self.seed = _agreeing(self.seed, check_seed(number))
            else:
                named = parse_json(value.lower()) if value.startswith("{") else value
                self.rules = _agreeing(self.rules, Rules.of(named))
        except ValueError as error:
            raise ValueError(f"{place}: Can't read the {name}. {error}") from error

    def _load_into(self, adviser: Adviser, *, trusted: bool) -> None:
        del adviser.positions[1:]
        self._comments.clear()
        for number, report, comment in self._lines:
            try:
                if report:
                    adviser.take(report, trusted=trusted)
            except RefusedError as refusal:
                line = printable(report)[:60]
                raise ValueError(f"{self.path}, line {number} ({line}): {refusal}") from refusal
            if comment:
                self._comments[len(adviser.positions) - 1].append(comment)


def _agreeing(earlier: Setting | None, setting: Setting) -> Setting:
    """`setting`, unless an earlier line of the file gave another value."""
    if earlier not in (None, setting):
        raise ValueError(f"An earlier line gives {earlier}.")
    return setting
