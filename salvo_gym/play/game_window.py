"""Playing with the mouse."""

from dataclasses import replace

import pygame

from salvo_gym.engine.actions import Fire, Ping
from salvo_gym.engine.fleets import Cell
from salvo_gym.play.hand import Hand
from salvo_gym.play.refusals import RefusedError, is_legal, why_no_reposition, why_no_sonar
from salvo_gym.play.scenes import ENEMY_WATERS, OWN_WATERS, session_scene
from salvo_gym.play.session import Phase, Session
from salvo_gym.play.window import Window
from salvo_gym.render.boards import with_move
from salvo_gym.render.scene import Accent, Button, Scene
from salvo_gym.render.words import ship_name


class GameWindow(Window):
    def __init__(self, session: Session, pause: float = 0.35) -> None:
        self._session = session
        self._hand: Hand | None = None
        self._pointer: list[Cell | None] = [None, None]  # Its cell on each board.
        self._is_pinging = self._shows_hint = self._is_dragging = False
        self._refusal = self._tip = ""
        super().__init__(pause)

    def scene(self) -> Scene:
        session = self._session
        scene = session_scene(session, shows_hint=self._shows_hint)
        own, enemy = scene.boards
        if self._hand is not None:
            own = self._hand.over(own, self._pointer[OWN_WATERS])
        elif session.phase is Phase.YOUR_TURN and (cell := self._pointer[ENEMY_WATERS]):
            attack = self._attack(cell)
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
            self._refusal = self._tip = ""
        if hasattr(event, "pos") or event.type == pygame.WINDOWLEAVE:
            place = getattr(event, "pos", (-1, -1))
            self._pointer = [grid.cell_at(place) for grid in self.layout.grids]
        try:
            super().handle(event)
            self._handle_mouse(event)
        except RefusedError as refusal:
            self._refusal = str(refusal)

    def press(self, key: str) -> None:
        session = self._session
        match session.phase, key:
            case _, "r" if self._hand is not None:
                self._hand.turn()
            case Phase.PLACING | Phase.YOUR_TURN, "r":
                raise RefusedError("Pick up one of your ships first, by clicking it.")
            case Phase.PLACING, "space":
                self._hand = None
                session.shuffle()
            case Phase.PLACING, "return":
                self._hand = None
                session.start()
            case Phase.OVER, "return":
                session.rematch()
            case Phase.OVER, "q":
                self.is_open = False
            case _, "u":
                self._hand = None
                session.undo()
            case _, "escape" | "f":
                self._hand, self._is_pinging = None, False
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "s":
                _refuse(why_no_sonar(session.view))
                self._hand, self._is_pinging = None, not self._is_pinging
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "m":
                _refuse(why_no_reposition(session.view))
                self._tip = "Click one of your ships to pick it up."
            case Phase.YOUR_TURN | Phase.THEIR_TURN, "h":
                self._toggle_hint()

    def _handle_mouse(self, event: pygame.Event) -> None:
        own, enemy = self._pointer
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            self.press("s" if self._hand is None else "r")
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            if own:
                self._click_own_waters(own)
            elif enemy:
                self._click_enemy_waters(enemy)
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            was_dragging, self._is_dragging = self._is_dragging, False
            if was_dragging and own and self._hand and own != self._hand.picked_at:
                self._click_own_waters(own)

    def _click_own_waters(self, cell: Cell) -> None:
        if self._hand is None:
            self._hand, self._is_dragging = Hand(self._session, cell), True
        else:
            self._hand.drop(cell)
            self._hand = None

    def _click_enemy_waters(self, cell: Cell) -> None:
        if self._hand is not None:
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
        if self._hand is not None:
            name = ship_name(self._session.rules, self._hand.ship)
            return f"Drop {name} on a ring. R or a right click turns it, and Esc puts it back."
        if self._session.phase is Phase.PLACING:
            return "Click a ship to pick it up, or shuffle them all. Then start."
        if self._is_pinging:
            return news or "Click in the enemy's waters to ping a 3x3 window."
        return news or "Click in the enemy's waters to fire."

    def _buttons(self) -> tuple[Button, ...]:
        view, is_holding = self._session.view, self._hand is not None
        turn = Button("Turn", "r", is_enabled=is_holding)
        undo = Button("Undo", "u", is_enabled=view.turns > 0 or view.fleet != view.opening_fleet)
        if self._session.phase is Phase.PLACING:
            return Button("Shuffle", "space"), turn, Button("Start", "return", is_lit=True)
        if self._session.phase is Phase.OVER:
            return Button("Rematch", "return", is_lit=True), undo, Button("Quit", "q")
        buttons = [Button("Fire", "f", is_lit=not (self._is_pinging or is_holding))]
        if view.rules.sonar:
            is_lit = self._is_pinging and not is_holding
            buttons.append(Button("Sonar", "s", not why_no_sonar(view), is_lit))
        if view.rules.reposition:
            buttons += [Button("Move", "m", not why_no_reposition(view), is_holding), turn]
        return *buttons, Button("Hint", "h", is_lit=self._shows_hint), undo


def _refuse(reason: str | None) -> None:
    if reason:
        raise RefusedError(reason)
