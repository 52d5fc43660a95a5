"""Playing by typed commands."""

from dataclasses import replace

from rich.table import Table

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition
from salvo_gym.engine.rules import Rules
from salvo_gym.play.commands import example_move, read_command
from salvo_gym.play.refusals import RefusedError
from salvo_gym.play.scenes import ENEMY_WATERS, OWN_WATERS, session_scene
from salvo_gym.play.session import Phase, Session
from salvo_gym.play.terminal import Terminal
from salvo_gym.render.scene import Scene

_AFTER_THE_END = "Type rematch or quit."


class GameTerminal:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._terminal = Terminal()
        self._terminal.focus = OWN_WATERS
        self._shows_hint = False

    def run(self) -> None:
        """Play until `quit`, Ctrl-C or the end of input."""
        self._terminal.show(self._scene())
        try:
            while self._take(self._terminal.ask()):
                pass
        except (EOFError, KeyboardInterrupt):
            self._terminal.leave_prompt()

    def _take(self, line: str) -> bool:
        """Answer a line, and tell whether to go on."""
        try:
            command = read_command(self._session.rules, line)
            if command == "quit":
                return False
            if command == "help":
                self._terminal.show_page(_help(self._session.rules))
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
            notice = scene.notice or f"Type {', '.join(_moves(rules))}, hint, help or quit."
        return replace(scene, notice=notice)


def _moves(rules: Rules) -> dict[str, str]:
    again = " A hit earns another shot." if rules.extra_shot else ""
    moves = {"B2": f"Fire at row B, column 2.{again}"}
    if rules.sonar:
        moves["sonar B2"] = "Instead of firing, find the ships in the 3x3 window around a cell."
    if rules.reposition:
        moves[example_move(rules)] = (
            "Once a game, before firing, move a ship that is afloat. Give its new top-left cell, "
            "and h (across) or v (down), or else its two ends. It is whole again, and the enemy's "
            "findings go stale."
        )
    return moves


def _help(rules: Rules) -> Table:
    table = Table(
        title="Sink the enemy's fleet before it sinks yours",
        title_style="bold yellow",
        caption="Press Enter to go back to the board.",
        box=None,
        show_header=False,
    )
    table.add_column(style="bold", no_wrap=True)
    commands = {
        **_moves(rules),
        "hint": "Show an agent's move, and its heat map from 1 to 9 (likeliest).",
        "shuffle": "Deal your ships anew. Until the start, this and move are free.",
        "start": "Begin. A first shot, ping or hint does so too.",
        "flip": "Show the other board, if only one fits.",
        "rematch": "After the end, play again.",
        "quit": "Leave. So do Ctrl-C and Ctrl-D.",
    }
    for command, meaning in commands.items():
        table.add_row(command, meaning)
    return table
