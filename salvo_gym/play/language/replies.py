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
_NO_CLEAR_MOVE = "It doesn't give one clear move."

_REASONING_START = r"<(?:\w{1,9}:)?(?:think|thinking|thought|reasoning)>|\[think\]"
_REASONING_END = r"</(?:\w{1,9}:)?(?:think|thinking|thought|reasoning)>|\[/think\]"
_REASONING = re.compile(
    rf"(?:{_REASONING_START}).*?(?:{_REASONING_END}|(?P<cut_off>\Z))", re.IGNORECASE | re.DOTALL
)
_MARK = re.compile(
    r"""
    # The move may be on the line after the label, unless that line has a label of its own.
    (?P<line> \b(?:move|answer) [*\ ]{0,3} [:\uff1a]
              (?: [\s*`]*+ (?!(?:move|answer)[*\ ]{0,3}:) [^\n<\\]* )? )
    | \\boxed\{ (?P<box> (?: [^{}] | \{[^{}]*\} )*+ ) \}  # It may hold \text{...}.
    | <(?:answer|move)> (?P<tag> [^<]*+ ) </
    | (?P<unclosed> \\boxed\{ | <(?:answer|move)> )
    # Without a letter and a digit, brackets are a board's mark or a footnote.
    | \[ (?=[^\]]{0,60}\d) (?=[^\]]{0,60}[a-z]) (?P<brackets> [^\[\]\n\\"']{1,60} ) \]
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LATEX_COMMAND = re.compile(r"\\(?:text|math)[a-z]*")
_CLAUSE_END = re.compile(
    r"[.!;\n]|(?<=\?)|\((?=[a-z]{2})|\bso\b|\b(?=because\b|since\b)", re.IGNORECASE
)
# The only words that may stand before a move. Any others could negate it, or put it in the past.
_LEAD_IN = re.compile(
    r"""
    \W* (?: (?:thus|therefore|here\ is|here.s|my|the|final|best) \W+ )*+
    (?: (?:move|answer) [*\ ]* [:\uff1a]
      | (?:move|next\ move|answer) \ is\b (?:\ to\ )?
      | (?:i\ want\ to|i\ will|i.ll|i|let\ me|let.s) \ (?:use\ (?:the\ )?)? (?=[a-z]{3}) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_VERB = re.compile(r"(?!row|col)\b[a-z]{3}", re.IGNORECASE)
# Talk of another kind of move than a shot, but not of what an earlier ping found.
_OTHER_KIND = re.compile(
    r"\b(?:sonar|ping|scan|reposition)(?:n?ing)?\b(?! (?:contact|showed|found))", re.IGNORECASE
)


class Verdict(NamedTuple):
    """The action that a reply leads to. After a mistake it is a pass, and `explanation` is set."""

    action: int
    mistake: Literal["unreadable", "illegal"] | None = None
    explanation: str = ""


def judge(view: View, reply: str | None, parser: Parser | None = None) -> Verdict:
    """Read a reply, and check its move against the position."""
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

    commands = _commands_in(_marked_part(answer))
    moves = [_read_short_move(rules, command) for command in commands]
    if len(set(moves)) != 1 or moves[0] is None:
        raise RefusedError(_NO_CLEAR_MOVE)
    is_bare_cell = not any(_VERB.search(command) for command in commands)
    if is_bare_cell and (rules.sonar or rules.reposition) and _OTHER_KIND.search(answer):
        raise RefusedError("Say whether that cell is for fire or for sonar.")
    return moves[0]


def _without_reasoning(reply: str) -> str:
    if any(block["cut_off"] is not None for block in _REASONING.finditer(reply)):
        raise RefusedError("It was cut off in its reasoning.")
    answer = _REASONING.sub("\n", reply)
    # Some servers put the opening tag in the prompt, so that a reply has only the closing one.
    return re.split(_REASONING_END, answer, flags=re.IGNORECASE)[-1]


def _marked_part(answer: str) -> str:
    """The text that must give one move: the last mark's, or all of an answer that has none."""
    marks = list(_MARK.finditer(answer))
    if not marks:
        return answer
    last = marks[-1]
    before = answer[: last.start()]
    after = answer[last.end() :]
    if last["line"]:
        # The words before it are kept, so that "Previous move: B6" isn't taken for B6.
        return _CLAUSE_END.split(before)[-1] + last["line"]
    if last["brackets"]:
        rest_of_clause = _CLAUSE_END.split(after, maxsplit=1)[0]
        if any(character.isalnum() for character in rest_of_clause):
            raise RefusedError(_NO_CLEAR_MOVE)  # As in "[B6] was a hit".
        if before.rpartition("\n")[2].strip(" *`"):
            # After other text they may only mention a cell, so the mark before must agree.
            return "\n".join(_inside(mark) for mark in marks[-2:])
    return _inside(last)


def _inside(mark: re.Match[str]) -> str:
    return _LATEX_COMMAND.sub("", mark[mark.lastgroup or 0])


def _commands_in(text: str) -> list[str]:
    """The different clauses that have a digit, and so may name a cell, without their lead-ins."""
    clauses = [clause for clause in _CLAUSE_END.split(text) if any(map(str.isdigit, clause))]
    commands = [_LEAD_IN.sub("", clause, count=1) for clause in clauses]
    return list(dict.fromkeys(commands))


def _read_short_move(rules: Rules, text: str) -> Move | None:
    return read_move(rules, text) if len(text) <= _LONGEST_MOVE else None


def _parsed_move(rules: Rules, answer: str, parser: Parser) -> Move:
    try:
        move = parser(answer)
    except ValueError as error:
        # The reason goes into an observation, which is plain ASCII of a limited length.
        reason = str(error)[:_LONGEST_REASON]
        raise RefusedError(re.sub(r"[^ -~]", " ", reason)) from error
    if isinstance(move, str):
        move = _read_short_move(rules, move)
    if move is None:
        raise RefusedError(_NO_CLEAR_MOVE)
    if not isinstance(move, Move):
        raise ValueError(f"A parser must give a move, such as 'fire B2', or None: {move!r:.80}.")
    return move
