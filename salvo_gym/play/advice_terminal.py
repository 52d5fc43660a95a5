"""Giving advice, and reading the results, by typed lines."""

from dataclasses import replace

from salvo_gym.engine.actions import Ping, cell_name
from salvo_gym.engine.rules import Rules
from salvo_gym.play.advice import Adviser, UnclearSinkingError
from salvo_gym.play.advice_files import AdviceFile
from salvo_gym.play.commands import read_word, write_move
from salvo_gym.play.refusals import RefusedError
from salvo_gym.play.reports import read_report
from salvo_gym.play.terminal import Terminal
from salvo_gym.render.boards import player_scene, with_heat, with_move
from salvo_gym.render.scene import Accent, Scene
from salvo_gym.render.words import count


class AdviceTerminal:
    def __init__(self, adviser: Adviser, file: AdviceFile | None) -> None:
        self._adviser = adviser
        self._file = file
        self._terminal = Terminal()
        self._question: UnclearSinkingError | None = None

    def run(self) -> None:
        """Advise until `quit`, Ctrl-C or the end of input."""
        self._save_and_show()
        self._terminal.converse(self._take)

    def _take(self, line: str) -> bool:
        """Answer a line, and tell whether to go on."""
        word = read_word(line)
        if word == "quit":
            return False
        if word == "help":
            self._terminal.show_help("Say what came of each move", _help(self._adviser.rules))
            return True
        try:
            self._obey(line, word)
        except UnclearSinkingError as question:
            self._question = question
            self._show()
        except RefusedError as refusal:
            self._show(str(refusal))
        else:
            self._save_and_show()
        return True

    def _obey(self, line: str, word: str | None) -> None:
        if word == "":
            return
        if self._question is None:
            self._adviser.take(line)
        elif word != "undo":  # While a question is open, undo only drops it.
            self._adviser.take(self._answer(self._question, line))
        self._question = None

    def _answer(self, question: UnclearSinkingError, line: str) -> str:
        """The report that an answer stands for: a choice's number, a whole report, or a ship."""
        choices = {str(number): choice for number, choice in enumerate(question.lines, 1)}
        if line.strip().isdecimal():
            if line.strip() not in choices:
                raise question
            return choices[line.strip()]
        try:
            report = read_report(self._adviser.rules, line)
        except RefusedError:
            return f"{cell_name(question.shot)} sunk {line}"
        is_about_it = report.result == "sunk" and report.cell is None
        return f"{cell_name(question.shot)} {line}" if is_about_it else line

    def _save_and_show(self) -> None:
        if self._file:
            self._file.save(self._adviser)
        self._show()

    def _show(self, refusal: str = "") -> None:
        scene = self._scene()
        notices = [refusal] if refusal else []
        if self._question:
            notices.append("Which cells sank? Type a number, or the ship's name.")
            for number, line in enumerate(self._question.lines, 1):
                notices.append(f"  {number}: {line}")
        notice = "\n".join(notices) or scene.notice
        self._terminal.show(replace(scene, notice=notice, is_warning=bool(refusal)))

    def _scene(self) -> Scene:
        adviser = self._adviser
        position = adviser.positions[-1]
        scene = player_scene(adviser.view, solo=True)
        news = f"Noted: {position.line}" if position.line else f"Rules: {adviser.rules}."
        board = replace(scene.boards[0], news=news)
        move = adviser.advice()
        if move is None:
            turns = count(adviser.view.turns, "turn")
            notice = f"The fleet is sunk, in {turns}. Type undo or quit."
            return replace(scene, boards=(board,), notice=notice)
        board = replace(with_heat(board, position.chances), chances=position.chances)
        command = write_move(adviser.rules, move)
        results = "found CELLS or none" if isinstance(move, Ping) else "miss, hit or sunk"
        return replace(
            scene,
            boards=(with_move(adviser.rules, board, move, Accent.HINT),),
            headline=f"Best move: {command}",
            notice=f"After {command}, type {results}. Or B2 hit, undo, help or quit.",
        )


def _help(rules: Rules) -> dict[str, str]:
    lines = {"miss, hit, sunk": "What came of the advised shot.", "B2 hit": "That of another shot."}
    if rules.sunk_report == "cells":
        name = rules.ship_names[-1].lower()
        lines[f"B2 sunk {name}"] = "Name the ship, or give its length or its two ends, if you can."
    if rules.sonar:
        lines["found D4 D5, none"] = "What the advised ping found, hit and sunk ships included."
        lines["sonar E5: D4 D5"] = "What another ping found."
    if rules.reposition:
        lines["moved"] = "The enemy has repositioned a ship."
    return lines | {"undo": "Take back the last line.", "quit": "Leave. So do Ctrl-C and Ctrl-D."}
