"""What a frame shows, whether it is then drawn in pixels or in characters."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.fleets import Cell, Placement, ship_cells
from salvo_gym.engine.rules import Rules

HOTTEST = 9


class Mark(Enum):
    """What an attacker knows of a cell. Each value is the mark's name in the legend."""

    MISS = "miss"
    HIT = "hit"
    SUNK = "sunk"
    CONTACT = "contact"
    CLEAR = "clear"
    RULED_OUT = "no room"
    STALE_HIT = "stale hit"
    STALE_CONTACT = "stale contact"
    STALE_CLEAR = "stale clear"


class Accent(Enum):
    """Why some cells are outlined."""

    LAST_MOVE = auto()
    HINT = auto()
    ALLOWED = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class Outline:
    """A frame around the cells from `first` to `last`. Text, having no frames, marks `centre`."""

    first: Cell
    last: Cell
    centre: Cell
    accent: Accent


@dataclass(frozen=True)
class Ship:
    index: int
    length: int
    placement: Placement
    is_sunk: bool = False

    @property
    def cells(self) -> list[Cell]:
        return ship_cells(self.placement, self.length)


@dataclass(frozen=True, eq=False)
class Board:
    """One side's waters.

    Attributes:
        title: Whose they are.
        marks: What the attacker has found.
        ships: The ships that may be seen.
        known_sunk: For each ship of the fleet, whether it is known to have sunk.
        supplies: What the side has left.
        news: The attacker's latest turn.
        outlines: The last move, a hint, or the pointer's aim.
        heat: Where an agent expects ships, as (rows, cols), from 0 to `HOTTEST`.
        chances: Each cell's chance of a ship, as (rows, cols). Text shows it in place of heat.
        remark: A few words beside the title, such as a chance of winning.
        held: A ship that the player has picked up.
        drop_cells: The cells at which it may be dropped.
    """

    title: str
    marks: dict[Cell, Mark]
    ships: tuple[Ship, ...]
    known_sunk: tuple[bool, ...]
    supplies: str
    news: str
    outlines: tuple[Outline, ...] = ()
    heat: NDArray[np.int64] | None = None
    chances: NDArray[np.float64] | None = None
    remark: str = ""
    held: Ship | None = None
    drop_cells: frozenset[Cell] = frozenset()


@dataclass(frozen=True)
class Button:
    """A control. Clicking it is the same as pressing `key`, which is a pygame key name."""

    label: str
    key: str
    is_enabled: bool = True
    is_lit: bool = False


@dataclass(frozen=True, eq=False)
class Scene:
    """A whole frame. The board that the viewer attacks comes last."""

    rules: Rules
    boards: tuple[Board, ...]
    headline: str
    counter: str = ""
    notice: str = ""
    is_warning: bool = False
    buttons: tuple[Button, ...] = ()

    @property
    def has_heat(self) -> bool:
        return any(board.heat is not None for board in self.boards)

    @property
    def legend(self) -> list[Mark]:
        """The marks that these rules can produce."""
        marks = [Mark.MISS, Mark.HIT, Mark.SUNK]
        if self.rules.sonar:
            marks += [Mark.CONTACT, Mark.CLEAR]
        if not self.rules.touching:
            marks.append(Mark.RULED_OUT)
        shown = {mark for board in self.boards for mark in board.marks.values()}
        shows_stale_marks = bool(shown - set(marks))
        is_duel = len(self.boards) > 1
        if self.rules.reposition and (is_duel or shows_stale_marks):
            marks.append(Mark.STALE_HIT)
            if self.rules.sonar:
                marks += [Mark.STALE_CONTACT, Mark.STALE_CLEAR]
        return marks
