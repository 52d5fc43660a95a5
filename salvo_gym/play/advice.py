"""Advice in a game that is played elsewhere, from the results that its player reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior import heat_map
from salvo_gym.engine.actions import Fire, Ping, cell_name, decode_action, encode_action
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Cell, ship_cells
from salvo_gym.engine.reports import ReportedGame, placements_through
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.play.commands import Report, read_report, read_word
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal
from salvo_gym.players.agent import Agent


class UnclearSinkingError(RefusedError):
    """More than one ship fits a sinking. Each of `lines` reports one of them."""

    def __init__(self, shot: Cell, lines: list[str]) -> None:
        super().__init__(f"Which cells sank at {cell_name(shot)}? Write {', or '.join(lines)}.")
        self.shot, self.lines = shot, lines


@dataclass(frozen=True)
class Position:
    """The game after a report. `line` gives that report in full, whatever was advised."""

    game: ReportedGame
    line: str = ""

    @cached_property
    def chances(self) -> NDArray[np.float64] | None:
        """Of a ship in each unfired cell, or `None` if no fleet fits."""
        try:
            return heat_map(self.game.view)
        except RuntimeError:
            return None


class Adviser:
    """One game's reports, and an agent's advice. A refused line changes nothing.

    Attributes:
        positions: The empty chart, and then one for each report.
    """

    def __init__(self, rules: Rules, agent: Agent, seed: int = 0) -> None:
        self.rules = rules
        self.seed = seed
        self._agent = agent
        self.positions = [Position(ReportedGame(rules, seed=seed))]
        self._advised: tuple[Position, Fire | Ping] | None = None

    @property
    def view(self) -> View:
        return self.positions[-1].game.view

    def advice(self) -> Fire | Ping | None:
        """`None` once the fleet is sunk."""
        if not self.view.shots_left:
            return None
        if self._advised is None or self._advised[0] is not self.positions[-1]:
            move = decode_action(self.rules, encode_action(self.rules, self._agent.act(self.view)))
            if not isinstance(move, Fire | Ping) or not is_legal(self.view, move):
                raise ValueError(f"The agent advises {move}, which is illegal here.")
            self._advised = self.positions[-1], move
        return self._advised[1]

    def take(self, line: str, *, trusted: bool = False) -> None:
        """Take a report, or `undo`. One that is `trusted` is spared the search for a fleet."""
        if read_word(line) == "undo":
            if len(self.positions) == 1:
                raise RefusedError("There is nothing to undo.")
            self.positions.pop()
            return
        report = read_report(self.rules, line)
        if not self.view.shots_left:
            raise RefusedError("The whole fleet is sunk already.")
        if report.result == "moved":
            said, fitting = "moved", [self._after({"move": "reposition"}, "moved", is_own=False)]
        else:
            cell = self._cell_of(report)
            said, fitting = _line(cell, report), list(self._readings(cell, report))
        if len(fitting) != 1 or not trusted:
            fitting = [position for position in fitting if position.chances is not None]
        if not fitting:
            why = _WHY_UNFIT.get(report.result, "")
            raise RefusedError(f'No fleet fits "{said}" and the reports before it.{why}')
        named = [at for at in fitting if at.game.view.events[-1].get("ship") == report.ship]
        if len(fitting) > 1 and len(named) != 1:
            raise UnclearSinkingError(cell, [position.line for position in fitting])
        self.positions.append((named if len(named) == 1 else fitting)[0])

    def _cell_of(self, report: Report) -> Cell:
        kind = Ping if report.result == "found" else Fire
        move = self.advice() if report.cell is None else kind(report.cell)
        if not isinstance(move, kind):
            raise RefusedError(
                "The advice was a shot. Say where you pinged, as in sonar E5: D4 D5."
                if kind is Ping
                else "The advice was a ping. Type found D4 D5 or none, or name your shot: B2 hit."
            )
        if not is_legal(self.view, move):
            raise RefusedError(why_illegal(self.view, move))
        return move.cell

    def _readings(self, cell: Cell, report: Report) -> Iterator[Position]:
        """The positions that a report may mean."""
        shot = {"move": "fire", "cell": cell, "result": report.result}
        if report.result == "found":
            ping = {"move": "sonar", "cell": cell, "found": report.cells}
            yield self._after(ping, _line(cell, report))
        elif report.result != "sunk" or self.rules.sunk_report == "flag":
            yield self._after(shot, _line(cell, report))
        else:
            for length, ship in self._suspects(report).items():
                name = f" {self.rules.ship_names[ship]}" if ship == report.ship else ""
                for placement in placements_through(self.view, cell, length):
                    cells = ship_cells(placement, length)
                    ends = sorted({cells[0], cells[-1]})
                    if not report.cells or set(ends) <= set(report.cells) <= set(cells):
                        line = f"{_line(cell, report)}{name} {'-'.join(map(cell_name, ends))}"
                        yield self._after(shot | {"ship": ship, "cells": cells}, line)

    def _suspects(self, report: Report) -> dict[int, int]:
        """A ship afloat of each length that may have sunk. Ships of one length are alike."""
        suspects: dict[int, int] = {}
        for ship, length in enumerate(self.rules.fleet):
            is_afloat = ship not in self.view.enemy_waters.named_sunk
            is_meant = length in report.lengths or not report.lengths
            if is_afloat and is_meant and (length not in suspects or ship == report.ship):
                suspects[length] = ship
        return suspects

    def _after(self, event: Event, line: str, *, is_own: bool = True) -> Position:
        try:
            return Position(self.positions[-1].game.after(event, is_own=is_own), line)
        except ValueError as error:
            raise RefusedError(f'Can\'t take "{line}". {error}') from error


_WHY_UNFIT = {
    "sunk": " The ship must be afloat, and its other cells must all be hits.",
    "found": " A ping also finds the ships that are hit or sunk.",
}


def _line(cell: Cell, report: Report) -> str:
    if report.result == "found":
        return f"sonar {cell_name(cell)}: {' '.join(map(cell_name, report.cells)) or 'none'}"
    return f"{cell_name(cell)} {report.result}"
