"""Playing by typed commands."""

from dataclasses import replace

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition
from salvo_gym.play.commands import example_move, moves_explained, read_command
from salvo_gym.play.refusals import RefusedError
from salvo_gym.play.scenes import ENEMY_WATERS, OWN_WATERS, session_scene
from salvo_gym.play.session import Phase, Session
from salvo_gym.play.terminal import Terminal
from salvo_gym.render.scene import Scene

_AFTER_THE_END = "Type rematch or quit."
_WORDS_EXPLAINED = {
    "hint": "Show an agent's move, and its heat map from 1 to 9 (likeliest).",
    "undo": "Take back your last turn, and the enemy's reply.",
    "shuffle": "Deal your ships anew. Until the start, this and move are free.",
    "start": "Begin. A first shot, ping or hint does so too.",
    "flip": "Show the other board, if only one fits.",
    "rematch": "After the end, play again.",
    "quit": "Leave. So do Ctrl-C and Ctrl-D.",
}


class GameTerminal:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal = Terminal()
        self._terminal.focus = OWN_WATERS if session.phase is Phase.PLACING else ENEMY_WATERS
        self._shows_hint = False

    def run(self) -> None:
        """Play until `quit`, Ctrl-C or the end of input."""
        self._let_opponent_move()  # A game that is resumed may have been left in its turn.
        self._terminal.show(self._scene())
        self._terminal.converse(self._take)

    def _take(self, line: str) -> bool:
        """Answer a line, and tell whether to go on."""
        try:
            command = read_command(self._session.rules, line)
            if command == "quit":
                return False
            if command == "help":
                commands = moves_explained(self._session.rules) | _WORDS_EXPLAINED
                self._terminal.show_help("Sink the enemy's fleet before it sinks yours", commands)
                return True
            self._obey(command)
        except RefusedError as refusal:
            is_over = self._session.phase is Phase.OVER
            notice = f"{refusal} {_AFTER_THE_END}" if is_over else str(refusal)
            self._terminal.show(replace(self._scene(), notice=notice, is_warning=True))
        else:
            self._terminal.show(self._scene())
        return True

    def _obey(self, command: Move | str) -> None:
        session = self._session
        match command:
            case "flip":
                self._terminal.flip()
            case "shuffle":
                session.shuffle()
            case "start":
                session.require(Phase.PLACING)
                self._face_the_enemy()
            case "undo":
                session.undo()
                self._shows_hint = False
            case "rematch":
                session.rematch()
                self._terminal.focus = OWN_WATERS
            case Reposition(ship, to):
                session.move_ship(ship, to)
                self._shows_hint = False
            case "hint":
                self._face_the_enemy()
                session.hint()
                self._shows_hint = True
            case Fire() | Ping():
                self._face_the_enemy()
                session.play(command)
                self._shows_hint = False
                self._let_opponent_move()

    def _face_the_enemy(self) -> None:
        """Start the game if it hasn't started."""
        self._terminal.focus = ENEMY_WATERS
        if self._session.phase is Phase.PLACING:
            self._session.start()
            self._let_opponent_move()

    def _let_opponent_move(self) -> None:
        while self._session.phase is Phase.THEIR_TURN:
            self._session.let_opponent_move()

    def _scene(self) -> Scene:
        scene = session_scene(self._session, shows_hint=self._shows_hint)
        rules = self._session.rules
        if self._session.phase is Phase.PLACING:
            notice = f"Type start. Until then, shuffle and {example_move(rules)} are free."
        elif self._session.phase is Phase.OVER:
            notice = f"{scene.notice} {_AFTER_THE_END}"
        else:
            moves = ", ".join(moves_explained(rules))
            notice = scene.notice or f"Type {moves}, hint, undo, help or quit."
        return replace(scene, notice=notice)
