"""A game's reports as a text file: a format, the rules, and then the lines that a player types."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from salvo_gym.engine.rules import PRESETS, Rules
from salvo_gym.files import MEGABYTE, check_format, parse_json, read_text, write_text
from salvo_gym.play.advice import Adviser
from salvo_gym.play.refusals import RefusedError
from salvo_gym.text import printable

FORMAT = 1

_SETTING = re.compile(r"(format|rules)\b[\s:=]*(.*)", re.IGNORECASE)


class AdviceFile:
    """A file that is read if it `exists`, and then written again with its comments.

    Attributes:
        rules: Those that it names, if it does.
    """

    def __init__(self, path: Path, *, exists: bool) -> None:
        self.path = path
        self.rules: Rules | None = None
        self._lines: list[tuple[int, str, str]] = []
        self._comments: dict[int, list[str]] = defaultdict(list)  # By the reports before them.
        self._text = self._read() if exists else ""
        for number, line in enumerate(self._text.split("\n"), 1):
            # Joining files leaves their byte-order marks at the starts of lines.
            report, mark, comment = line.lstrip("\ufeff").partition("#")
            if setting := _SETTING.fullmatch(report.strip()):
                self._set(setting[1].lower(), setting[2], f"{path}, line {number}")
                report = ""
            self._lines.append((number, report.strip(), f"{mark}{comment}".rstrip()))

    def tell(self, adviser: Adviser) -> None:
        """Give a new adviser the reports, or raise a `ValueError` with the first line at fault."""
        # A fleet that fits the last position fits all before it, so one search is enough.
        with suppress(ValueError):
            self._tell(adviser, trusted=True)
            if adviser.positions[-1].chances is not None:
                return
        self._tell(adviser, trusted=False)

    def save(self, adviser: Adviser) -> None:
        rules, reports = adviser.rules, [position.line for position in adviser.positions[1:]]
        presets = (name for name in PRESETS if Rules.of(name) == rules)
        lines = [f"format {FORMAT}", f"rules {next(presets, json.dumps(rules.to_json()))}"]
        for told in range(max([len(reports), *self._comments]) + 1):
            lines += [*self._comments.get(told, ()), *reports[told : told + 1]]
        if self.path.exists() and self._read() != self._text:
            raise ValueError(
                f"{self.path} has changed since it was read, so your last line was not saved. "
                "Run the command again to go on from the file."
            )
        write_text(self.path, "\n".join(lines) + "\n")
        self._text = self._read()

    def _read(self) -> str:
        return read_text(self.path, "the game", MEGABYTE)

    def _set(self, name: str, value: str, place: str) -> None:
        if name == "format":
            version = int(value) if re.fullmatch("[0-9]{1,9}", value) else value
            check_format({"format": version}, FORMAT, f"{place},")
            return
        try:
            rules = Rules.of(parse_json(value.lower()) if value.startswith("{") else value)
        except ValueError as error:
            raise ValueError(f"{place}: Can't read the rules. {error}") from error
        if self.rules not in (None, rules):
            raise ValueError(f"{place}: The file has named other rules already.")
        self.rules = rules

    def _tell(self, adviser: Adviser, *, trusted: bool) -> None:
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
