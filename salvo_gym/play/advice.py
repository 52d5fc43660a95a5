"""Advice in a game that is played elsewhere, from the results that its player reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior import heat_map
from salvo_gym.engine.actions import Fire, Ping, cell_name
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Cell, ship_cells
from salvo_gym.engine.reports import ReportedGame, placements_through
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.play.commands import read_word
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal
from salvo_gym.play.reports import MoveReport, read_report
from salvo_gym.players.agent import Agent, suggested_move

_WHY_UNFIT = {
    "sunk": " The ship must be afloat, and its other cells must all be hits.",
    "found": " A ping also finds the ships that are hit or sunk.",
}


class UnclearSinkingError(RefusedError):
    """More than one ship fits a sinking. Each of `lines` reports one of them."""

    def __init__(self, shot: Cell, lines: list[str]) -> None:
        super().__init__(f"Which cells sank at {cell_name(shot)}? Write {', or '.join(lines)}.")
        self.shot = shot
        self.lines = lines


@dataclass(frozen=True)
class ReportedPosition:
    """The game after a report. `line` gives that report in full, whatever was advised."""

    game: ReportedGame
    line: str = ""

    @cached_property
    def chances(self) -> NDArray[np.float64] | None:
        """Each unfired cell's chance of a ship, as (rows, cols), or `None` if no fleet fits."""
        try:
            return heat_map(self.game.view)
        except RuntimeError:
            return None

    @property
    def sunk_ship(self) -> int | None:
        """The ship that the report sank, if it sank one and the rules name it."""
        ship: int | None = self.game.view.events[-1].get("ship")
        return ship


class Adviser:
    """One game's reports, and an agent's advice. A refused line changes nothing.

    Attributes:
        positions: The empty chart, and then one for each report.
    """

    def __init__(self, rules: Rules, agent: Agent, seed: int = 0) -> None:
        self.rules = rules
        self.seed = seed
        self._agent = agent
        self.positions = [ReportedPosition(ReportedGame(rules, seed=seed))]
        self._advised_at: ReportedPosition | None = None
        self._advised_move: Fire | Ping | None = None

    @property
    def view(self) -> View:
        return self.positions[-1].game.view

    def advice(self) -> Fire | Ping | None:
        """The agent's move, or `None` once the fleet is sunk. It is asked once for a position."""
        if not self.view.shots_left:
            return None
        if self._advised_at is not self.positions[-1]:
            move = suggested_move(self._agent, self.view)
            if not isinstance(move, Fire | Ping):
                raise ValueError(f"The agent advises {move}, which is illegal here.")
            self._advised_at = self.positions[-1]
            self._advised_move = move
        return self._advised_move

    def take(self, line: str, *, trusted: bool = False) -> None:
        """Take a report, or `undo`.

        The search for a fleet that fits is skipped if the line is `trusted` and has one meaning.
        """
        if read_word(line) == "undo":
            if len(self.positions) == 1:
                raise RefusedError("There is nothing to undo.")
            self.positions.pop()
            return
        report = read_report(self.rules, line)
        if not self.view.shots_left:
            raise RefusedError("The whole fleet is sunk already.")
        if report.result == "moved":
            said = "moved"
            fitting = [self._after({"move": "reposition"}, said, is_own=False)]
        else:
            cell = self._cell_of(report)
            said = _line(cell, report)
            fitting = list(self._meanings(cell, report))
        if len(fitting) != 1 or not trusted:
            fitting = [position for position in fitting if position.chances is not None]
        if not fitting:
            why = _WHY_UNFIT.get(report.result, "")
            raise RefusedError(f'No fleet fits "{said}" and the reports before it.{why}')

        # A name such as "destroyer" may fit two lengths. The ship that has the name comes first.
        named = [position for position in fitting if position.sunk_ship == report.ship]
        if len(named) == 1:
            fitting = named
        if len(fitting) > 1:
            raise UnclearSinkingError(cell, [position.line for position in fitting])
        self.positions.append(fitting[0])

    def _cell_of(self, report: MoveReport) -> Cell:
        """The cell that a report is about: its own, or else the advised one."""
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

    def _meanings(self, cell: Cell, report: MoveReport) -> Iterator[ReportedPosition]:
        """The positions that a report may mean."""
        if report.result == "found":
            ping = {"move": "sonar", "cell": cell, "found": report.cells}
            yield self._after(ping, _line(cell, report))
        elif report.result != "sunk" or self.rules.sunk_report == "flag":
            shot = {"move": "fire", "cell": cell, "result": report.result}
            yield self._after(shot, _line(cell, report))
        else:
            for ship in self._candidate_ships(report):
                yield from self._sinkings(cell, report, ship)

    def _sinkings(self, cell: Cell, report: MoveReport, ship: int) -> Iterator[ReportedPosition]:
        """A position for each placement through `cell` that agrees with the report's cells."""
        length = self.rules.fleet[ship]
        name = f" {self.rules.ship_names[ship]}" if ship == report.ship else ""
        for placement in placements_through(self.view, cell, length):
            cells = ship_cells(placement, length)
            ends = sorted({cells[0], cells[-1]})
            if report.cells and not set(ends) <= set(report.cells) <= set(cells):
                continue
            span = "-".join(map(cell_name, ends))
            event = {"move": "fire", "cell": cell, "result": "sunk", "ship": ship, "cells": cells}
            yield self._after(event, f"{_line(cell, report)}{name} {span}")

    def _candidate_ships(self, report: MoveReport) -> list[int]:
        """A ship afloat of each length that may have sunk. Ships of one length are alike."""
        by_length: dict[int, int] = {}
        for ship, length in enumerate(self.rules.fleet):
            is_afloat = ship not in self.view.enemy_waters.named_sunk
            is_meant = length in report.lengths or not report.lengths
            if is_afloat and is_meant and (length not in by_length or ship == report.ship):
                by_length[length] = ship
        return list(by_length.values())

    def _after(self, event: Event, line: str, *, is_own: bool = True) -> ReportedPosition:
        try:
            return ReportedPosition(self.positions[-1].game.after(event, is_own=is_own), line)
        except ValueError as error:
            raise RefusedError(f'Can\'t take "{line}". {error}') from error


def _line(cell: Cell, report: MoveReport) -> str:
    """A report as the file keeps it, with its cell filled in."""
    if report.result == "found":
        found = " ".join(map(cell_name, report.cells)) or "none"
        return f"sonar {cell_name(cell)}: {found}"
    return f"{cell_name(cell)} {report.result}"
