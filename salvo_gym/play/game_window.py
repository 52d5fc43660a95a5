"""Playing with the mouse."""

from dataclasses import replace

import pygame

from salvo_gym.engine.actions import Fire, Ping, Reposition
from salvo_gym.engine.fleets import Cell, Placement, ship_cells
from salvo_gym.play.refusals import (
    RefusedError,
    is_legal,
    why_immovable,
    why_no_reposition,
    why_no_sonar,
)
from salvo_gym.play.scenes import ENEMY_WATERS, OWN_WATERS, session_scene
from salvo_gym.play.session import Phase, Session
from salvo_gym.play.window import Window
from salvo_gym.render.boards import with_move
from salvo_gym.render.scene import Accent, Board, Button, Scene, Ship
from salvo_gym.render.words import ship_name


class GameWindow(Window):
    """A session in a window. `pause` is the seconds before each of the opponent's moves."""

    def __init__(self, session: Session, pause: float = 0.35) -> None:
        self._session = session
        self._held: _HeldShip | None = None
        self._pointer: list[Cell | None] = [None, None]  # Its cell on each board.
        self._is_pinging = False
        self._is_dragging = False
        self._shows_hint = False
        self._refusal = ""
        self._tip = ""
        super().__init__(pause)

    def scene(self) -> Scene:
        session = self._session
        scene = session_scene(session, shows_hint=self._shows_hint)
        own, enemy = scene.boards
        aimed_at = self._pointer[ENEMY_WATERS]
        if self._held is not None:
            own = self._held.drawn_on(own, self._pointer[OWN_WATERS])
        elif session.phase is Phase.YOUR_TURN and aimed_at is not None:
            attack = self._attack(aimed_at)
            if is_legal(session.view, attack):
                enemy = with_move(session.rules, enemy, attack, Accent.ALLOWED)
            elif self._is_pinging:
                enemy = with_move(session.rules, enemy, attack, Accent.REFUSED)
        return replace(
            scene,
            boards=(own, enemy),
            notice=self._refusal or self._tip or self._guidance(scene.notice),
            is_warning=bool(self._refusal),
            buttons=self._buttons(),
        )

    def is_running(self) -> bool:
        return self._session.phase is Phase.THEIR_TURN

    def advance(self) -> None:
        self._refusal = ""
        self._session.let_opponent_move()

    def handle(self, event: pygame.Event) -> None:
        if event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN):
            self._refusal = ""
            self._tip = ""
        if hasattr(event, "pos") or event.type == pygame.WINDOWLEAVE:
            place = getattr(event, "pos", (-1, -1))  # Outside every board.
            self._pointer = [grid.cell_at(place) for grid in self.layout.grids]
        try:
            super().handle(event)
            self._handle_mouse(event)
        except RefusedError as refusal:
            self._refusal = str(refusal)

    def press(self, key: str) -> None:
        session = self._session
        match session.phase, key:
            case _, "r" if self._held is not None:
                self._held.turn()
            case Phase.PLACING | Phase.YOUR_TURN, "r":
                raise RefusedError("Pick up one of your ships first, by clicking it.")
            case Phase.PLACING, "space":
                self._held = None
                session.shuffle()
            case Phase.PLACING, "return":
                self._held = None
                session.start()
            case Phase.OVER, "return":
                session.rematch()
            case Phase.OVER, "q":
                self.is_open = False
            case _, "u":
                self._held = None
                session.undo()
            case _, "escape" | "f":
                self._held = None
                self._is_pinging = False
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "s":
                _refuse(why_no_sonar(session.view))
                self._held = None
                self._is_pinging = not self._is_pinging
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "m":
                _refuse(why_no_reposition(session.view))
                self._tip = "Click one of your ships to pick it up."
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "h":
                self._toggle_hint()

    def _handle_mouse(self, event: pygame.Event) -> None:
        own, enemy = self._pointer
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self.press("s" if self._held is None else "r")
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            if own:
                self._click_own_waters(own)
            elif enemy:
                self._click_enemy_waters(enemy)
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            was_dragging = self._is_dragging
            self._is_dragging = False
            if was_dragging and own and self._held and own != self._held.picked_at:
                self._click_own_waters(own)

    def _click_own_waters(self, cell: Cell) -> None:
        if self._held is None:
            self._held = _HeldShip(self._session, cell)
            self._is_dragging = True
        else:
            self._held.drop(cell)
            self._held = None

    def _click_enemy_waters(self, cell: Cell) -> None:
        if self._held is not None:
            raise RefusedError("Drop the ship in your own waters, or press Esc to put it back.")
        if self._session.phase is Phase.PLACING:
            raise RefusedError("Press Start when your fleet is ready.")
        self._session.play(self._attack(cell))
        self._is_pinging = False

    def _attack(self, cell: Cell) -> Fire | Ping:
        return Ping(cell) if self._is_pinging else Fire(cell)

    def _toggle_hint(self) -> None:
        if not self._shows_hint:  # The first hint may take seconds to load its agent.
            self._tip = "Thinking..."
            self.redraw()
            self._tip = ""
        self._shows_hint = not self._shows_hint

    def _guidance(self, news: str) -> str:
        if self._held is not None:
            name = ship_name(self._session.rules, self._held.ship)
            return f"Drop {name} on a ring. R or a right click turns it, and Esc puts it back."
        if self._session.phase is Phase.PLACING:
            return "Click a ship to pick it up, or shuffle them all. Then start."
        if self._is_pinging:
            return news or "Click in the enemy's waters to ping a 3x3 window."
        return news or "Click in the enemy's waters to fire."

    def _buttons(self) -> tuple[Button, ...]:
        view = self._session.view
        is_holding = self._held is not None
        turn = Button("Turn", "r", is_enabled=is_holding)
        has_moved = view.turns > 0 or view.fleet != view.opening_fleet
        undo = Button("Undo", "u", is_enabled=has_moved)
        if self._session.phase is Phase.PLACING:
            return Button("Shuffle", "space"), turn, Button("Start", "return", is_lit=True)
        if self._session.phase is Phase.OVER:
            return Button("Rematch", "return", is_lit=True), undo, Button("Quit", "q")
        buttons = [Button("Fire", "f", is_lit=not (self._is_pinging or is_holding))]
        if view.rules.sonar:
            is_lit = self._is_pinging and not is_holding
            buttons.append(Button("Sonar", "s", is_enabled=not why_no_sonar(view), is_lit=is_lit))
        if view.rules.reposition:
            move = Button("Move", "m", is_enabled=not why_no_reposition(view), is_lit=is_holding)
            buttons += [move, turn]
        return *buttons, Button("Hint", "h", is_lit=self._shows_hint), undo


class _HeldShip:
    """The ship at `cell`, picked up with the mouse. That part of it stays under the pointer."""

    def __init__(self, session: Session, cell: Cell) -> None:
        session.require(Phase.PLACING, Phase.YOUR_TURN)
        hulls = map(ship_cells, session.view.fleet, session.rules.fleet)
        found = [(ship, cells.index(cell)) for ship, cells in enumerate(hulls) if cell in cells]
        if not found:
            raise RefusedError("These are your own waters, and none of your ships lies there.")
        self.ship, self._grip = found[0]  # The grip counts cells from the ship's top-left one.
        if session.phase is Phase.YOUR_TURN:
            _refuse(why_immovable(session.view, self.ship))
        self.picked_at = cell
        self._session = session
        self._length = session.rules.fleet[self.ship]
        _row, _col, self._orientation = session.view.fleet[self.ship]
        self._top_left_cells = session.allowed_cells(self.ship, self._orientation)

    def turn(self) -> None:
        if self._length > 1:
            self._orientation = "V" if self._orientation == "H" else "H"
        else:
            self._orientation = "H"
        self._top_left_cells = self._session.allowed_cells(self.ship, self._orientation)

    def drop(self, cell: Cell) -> None:
        """Move the ship, unless it is put back where it was."""
        to = self._placement_at(cell)
        if to != self._session.view.fleet[self.ship]:
            self._session.move_ship(self.ship, to)

    def drawn_on(self, board: Board, cell: Cell | None) -> Board:
        """`board` with the ship above `cell`, and the cells where it may be dropped."""
        home = self._session.view.fleet[self.ship]
        to = self._placement_at(cell or self.picked_at)
        down, across = self._along(self._grip)
        board = replace(
            board,
            held=Ship(self.ship, self._length, to),
            drop_cells=frozenset((row + down, col + across) for row, col in self._top_left_cells),
        )
        row, col, _orientation = to
        is_allowed = (row, col) in self._top_left_cells or to == home
        accent = Accent.ALLOWED if is_allowed else Accent.REFUSED
        return with_move(self._session.rules, board, Reposition(self.ship, to), accent)

    def _placement_at(self, cell: Cell) -> Placement:
        """Where the ship lies with the pointer at `cell`, shifted to stay on the board."""
        rules = self._session.rules
        down, across = self._along(self._grip)
        height, width = self._along(self._length - 1)
        pointer_row, pointer_col = cell
        row = max(min(pointer_row - down, rules.rows - 1 - height), 0)
        col = max(min(pointer_col - across, rules.cols - 1 - width), 0)
        return row, col, self._orientation

    def _along(self, cells: int) -> tuple[int, int]:
        """The rows and columns that a distance along the ship covers."""
        return (cells, 0) if self._orientation == "V" else (0, cells)


def _refuse(reason: str | None) -> None:
    if reason:
        raise RefusedError(reason)
