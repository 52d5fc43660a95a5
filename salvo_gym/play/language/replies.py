"""Reading a model's reply. Where it could mean several moves, it is refused.

Every pattern either has a bounded length or keeps what it has scanned, so the time is linear.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from salvo_gym.engine.actions import Move, encode_action, passing_action
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.play.commands import read_move
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal

Parser: TypeAlias = Callable[[str], Move | str | None]

_LONGEST_MOVE = 200  # Characters. The terminal's parser normalises Unicode, which is quadratic.
_LONGEST_REASON = 300

_THINK_END = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_THINK = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|(?P<cut_off>\Z))", re.I | re.S)
_MARK = re.compile(
    r"""
    # The word before "move:" is kept, so that "Previous move: B6" isn't taken for B6.
    (?P<line> (?:\b[a-z]{1,20}\ "?)? \b(?:move|answer) [*\ ]{0,3} [:\uff1a] [\s*`]* [^\n<\\]* )
    | \\boxed\{ (?P<box> (?: [^{}] | \{[^{}]*\} )*+ ) \}  # It may hold \text{...}.
    | <(?:answer|move)> (?P<tag> [^<]*+ ) </
    | (?P<unclosed> \\boxed\{ | <(?:answer|move)> )
    # Without a letter and a digit, brackets are a board's mark or a footnote.
    | \[ (?=[^\]]{0,60}\d) (?=[^\]]{0,60}[a-z]) (?P<brackets> [^\[\]\n\\"']{1,60} ) \]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LATEX_COMMAND = re.compile(r"\\(?:text|math)[a-z]*")
_CLAUSE_END = re.compile(r"[.!;\n]|\((?=[a-z]{2})|\b(?:so|because|since)\b", re.IGNORECASE)
# The only words that may stand before a move. Any others could negate it, or put it in the past.
_LEAD_IN = re.compile(
    r"""
    \W* (?: (?:(?:my|the|final|best)\ )? (?:move|answer) [*\ ]* [:\uff1a]
          | (?:my|my\ next|the\ best) \ move\ is\ (?:to\ )?
          | (?:i\ want\ to|i\ will|i.ll|i|let\ me|let.s) \ (?:use\ (?:the\ )?)? (?=[a-z]{3}) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"(?!row|col)\b[a-z]{3}", re.IGNORECASE)
_SONAR = re.compile(r"\b(?:sonar|ping|scan)", re.IGNORECASE)


class Verdict(NamedTuple):
    """The action that a reply leads to. After a mistake it is a pass, and `explanation` is set."""

    action: int
    mistake: Literal["unreadable", "illegal"] | None = None
    explanation: str = ""


def judge(view: View, reply: str | None, parser: Parser | None = None) -> Verdict:
    wasted = passing_action(view.action_mask)
    try:
        move = read_reply(view.rules, check_reply(reply), parser)
    except RefusedError as refusal:
        return Verdict(wasted, "unreadable", f"Your last reply couldn't be read. {refusal}")
    if not is_legal(view, move):
        return Verdict(wasted, "illegal", f"Your last move was illegal. {why_illegal(view, move)}")
    return Verdict(encode_action(view.rules, move))


def check_reply(reply: object) -> str | None:
    if reply is None or isinstance(reply, str):
        return reply
    raise ValueError(f"A reply must be a str, such as 'fire B2', or None, not {reply!r:.80}.")


def read_reply(rules: Rules, reply: str | None, parser: Parser | None = None) -> Move:
    """The move that a reply means, or else `RefusedError`."""
    answer = _without_reasoning(reply or "")
    if not answer.strip():
        raise RefusedError("It has no answer.")
    if parser:
        return _parsed_move(rules, answer, parser)
    marks = list(_MARK.finditer(answer))
    if not marks:
        return _only_move(rules, answer, context=answer)
    last = marks[-1]
    line_before = answer[: last.start()].rpartition("\n")[2].strip()
    if last["brackets"] and line_before:
        # After a word, brackets may only mention a cell, so they can't overrule the mark before.
        agreeing = marks[-2:] if line_before[-1].isalpha() else [last]
        return _only_move(rules, "\n".join(map(_inside, agreeing)), context=answer)
    line_after = answer[last.start() :].partition("\n")[0]
    return _only_move(rules, _inside(last), context=f"{line_before} {line_after}")


def _without_reasoning(reply: str) -> str:
    if any(block["cut_off"] is not None for block in _THINK.finditer(reply)):
        raise RefusedError("It was cut off in its reasoning.")
    # Some servers put the opening tag in the prompt, so that a reply has only the closing one.
    return _THINK_END.split(_THINK.sub("\n", reply))[-1]


def _inside(mark: re.Match[str]) -> str:
    return _LATEX_COMMAND.sub("", mark[mark.lastgroup or 0])


def _only_move(rules: Rules, text: str, context: str) -> Move:
    """Every clause of `text` that has a digit must be the same move, and nothing but that.

    A bare cell is a shot, unless `context` speaks of the sonar.
    """
    clauses = [clause for clause in _CLAUSE_END.split(text) if any(map(str.isdigit, clause))]
    commands = [_LEAD_IN.sub("", clause, count=1) for clause in clauses]
    moves = [_read_short_move(rules, command) for command in dict.fromkeys(commands)]
    if len(set(moves)) != 1 or moves[0] is None:
        raise RefusedError("It doesn't give one clear move.")
    if _SONAR.search(context) and not any(map(_WORD.search, commands)):
        raise RefusedError("Say whether that cell is for fire or for sonar.")
    return moves[0]


def _read_short_move(rules: Rules, text: str) -> Move | None:
    return read_move(rules, text) if len(text) <= _LONGEST_MOVE else None


def _parsed_move(rules: Rules, answer: str, parser: Parser) -> Move:
    try:
        move = parser(answer)
    except ValueError as error:  # An observation is plain ASCII, of a limited length.
        reason = str(error)[:_LONGEST_REASON]
        raise RefusedError(re.sub(r"[^ -~]", " ", reason)) from error
    if isinstance(move, str):
        move = _read_short_move(rules, move)
    if move is None:
        raise RefusedError("It doesn't give one clear move.")
    if not isinstance(move, Move):
        raise ValueError(f"A parser must give a move, such as 'fire B2', or None: {move!r:.80}.")
    return move
