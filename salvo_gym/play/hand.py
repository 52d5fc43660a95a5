"""A ship that has been picked up with the mouse."""

from dataclasses import replace

from salvo_gym.engine.actions import Reposition
from salvo_gym.engine.fleets import Cell, Placement, ship_cells
from salvo_gym.play.refusals import RefusedError, why_immovable
from salvo_gym.play.session import Phase, Session
from salvo_gym.render.boards import with_move
from salvo_gym.render.scene import Accent, Board, Ship


class Hand:
    """Holds the ship that lies at `cell`, by that part of it."""

    def __init__(self, session: Session, cell: Cell) -> None:
        session.require(Phase.PLACING, Phase.YOUR_TURN)
        hulls = map(ship_cells, session.view.fleet, session.rules.fleet)
        found = [(ship, cells.index(cell)) for ship, cells in enumerate(hulls) if cell in cells]
        if not found:
            raise RefusedError("These are your own waters, and none of your ships lies there.")
        self.ship, self._grip = found[0]
        if session.phase is Phase.YOUR_TURN and (reason := why_immovable(session.view, self.ship)):
            raise RefusedError(reason)
        self.picked_at = cell
        self._session = session
        self._length = session.rules.fleet[self.ship]
        self._orientation = session.view.fleet[self.ship][2]
        self._berths = session.berths(self.ship, self._orientation)

    def turn(self) -> None:
        self._orientation = "V" if self._orientation == "H" and self._length > 1 else "H"
        self._berths = self._session.berths(self.ship, self._orientation)

    def drop(self, cell: Cell) -> None:
        """Move the ship, unless it is put back where it was."""
        to = self._placement_at(cell)
        if to != self._session.view.fleet[self.ship]:
            self._session.move_ship(self.ship, to)

    def over(self, board: Board, cell: Cell | None) -> Board:
        """`board` with the ship above `cell`, and the cells where it may be dropped."""
        home = self._session.view.fleet[self.ship]
        to = self._placement_at(cell or self.picked_at)
        down, across = self._along(self._grip)
        board = replace(
            board,
            held=Ship(self.ship, self._length, to),
            berths=frozenset((row + down, col + across) for row, col in self._berths),
        )
        accent = Accent.ALLOWED if to[:2] in self._berths or to == home else Accent.REFUSED
        return with_move(self._session.rules, board, Reposition(self.ship, to), accent)

    def _placement_at(self, cell: Cell) -> Placement:
        """Near an edge the ship slides along the hand, and stays on the board if it can."""
        rules = self._session.rules
        down, across = self._along(self._grip)
        height, width = self._along(self._length - 1)
        row = max(min(cell[0] - down, rules.rows - 1 - height), 0)
        col = max(min(cell[1] - across, rules.cols - 1 - width), 0)
        return row, col, self._orientation

    def _along(self, cells: int) -> tuple[int, int]:
        return (cells, 0) if self._orientation == "V" else (0, cells)
