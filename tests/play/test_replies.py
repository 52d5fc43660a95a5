"""Which move a language model's reply means, if any."""

import json
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salvo_gym import Fire, Ping, Reposition, Rules
from salvo_gym.play.language.replies import read_reply
from salvo_gym.play.refusals import RefusedError

B7 = Fire((1, 6))
E5 = Ping((4, 4))
CARRIER = Reposition(0, (0, 0, "V"))


@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("Move: fire B7", B7),
        ("A1 is tempting.\r\n\r\nMOVE: b7\r\nThen C7 follows.", B7),
        ("Move: fire A1\nThat was taken already.\nMove: fire B7", B7),
        ("My sonar showed a contact there.\nMove: B7", B7),
        ("## Final answer:\n\n**fire B7**", B7),
        ("**Move**: `ping E5`.", E5),
        ("```\nMove: fire B7\n```", B7),
        ("Move: sonar [E5]", E5),
        ("Move: fire at row B, column 7", B7),
        ("Move: fire B7 (beside the sonar contact)", B7),
        ("Move\uff1aB7", B7),
        ("Move: move carrier A1 v", CARRIER),
        ("Move: carrier A1 v", CARRIER),
        ("Move: fire B7\n\nA [o] 1  .  .\nB  . [X] .  2", B7),
        ("Not C3.\n\\[ \\boxed{\\text{sonar E5}} \\]", E5),
        ("Final answer: $\\boxed{B7}$, beside \\text{B6}", B7),
        ("Perhaps [A1].\nOn reflection:\n[B7]", B7),
        ("I take [B7] because B6 was a hit.", B7),
        ("Is A1 better? Therefore, here is my move: fire B7", B7),
        ("<reasoning>\nMove: fire A1\n</reasoning>\nThe final answer is: B7", B7),
        ("[THINK]Move: fire A1[/THINK]I fire at B7.", B7),
        ("C3 was a miss, and I prefer [B7].", B7),
        ("<answer>A1</answer> or rather <answer>\nMove: sonar E5\n</answer>", E5),
        ("<think>Move: fire A1</think>Move: fire B7", B7),
        ("Move: fire B7\n<THINK>Or [A1]?</THINK>", B7),
        ("Move: fire A1, perhaps.</think>\nB7", B7),
        # These have no mark, and can mean nothing else.
        ("b-7", B7),
        ("The middle is crowded, so I'll shoot at B7!", B7),
        ("My turn. I want to fire at B7.", B7),
        ("My next move is to fire at row B, column 7.", B7),
        ("I will use the sonar at E5 because it covers most.", E5),
        ("I fire at B7. My move is B7.", B7),
        ("I move the patrol boat to J1 across.", Reposition(4, (9, 0, "H"))),
    ],
)
def test_a_reply_that_means_one_move_is_read(reply, move):
    assert read_reply(Rules(), reply) == move


@pytest.mark.parametrize(
    "reply",
    [
        None,
        " \n",
        "I resign.",
        # Cut off, perhaps after a draft.
        "<think>Move: fire A1",
        "Move: fire A1 <think>unless",
        "<think>Move: fire A1</think>",
        "Move: fire A1\nNo, better:\nMove: fire",
        "Move: fire A1\nNo, better: \\boxed{fire B",
        "<answer>fire B1",
        "<thought>\nMove: fire A1\nbut wait",
        "[THINK]Move: fire A1\nBut maybe",
        # The last mark is no clear move, and an earlier one doesn't stand in.
        "Move: fire B7 or C7",
        "Move: fire A1\nMove: fire K11",
        "Move: fire CELL, #2, B3",
        "Move: move carrier A1",
        "Move: fire A1\nCorrected move: fire B7",
        "Previous move: fire B6",
        'End your reply with a line such as "Move: fire B2".',
        "Move: fire B7\nIt lies beside [B6].",
        "I take [B7], which is next to [B6].",
        "Move: fire B7\nAlternatively, Move: fire C7",
        "Move: fire B7\n**Backup** move: fire C7",
        "Move: fire B7\nKnown hits: [B6]",
        "Move: fire B7\n[B6] was a hit, and this extends it.",
        "Candidates: [B7], [C6], [A6]",
        # A ping or a reposition must not become a shot.
        "Action: sonar\nMove: E5",
        "I will scan the middle.\n\n<answer>E5</answer>",
        "I will reposition my carrier.\nAnswer: A1",
        "Move: E5 (sonar)",
        "I'll ping \\boxed{E5}",
        "Sonar at [E5]",
        "Action: sonar\nTarget: [E5]",
        "Action: sonar\nCell: E5",
        "It is time for a scan.\n\nE5",
        '{\n  "action": "sonar",\n  "move": "E5"\n}',
        # A cell that is only mentioned.
        "Don't fire at B7.",
        "Should I fire at B7?",
        "You missed at C2.",
        "I hit at A1.",
        "I fired at [B6] last turn.",
        "Since [B6] was a hit, I fire at B7.",
        "Your last move was illegal. You have already fired at B2. Try again.",
        "My last shot, B6, was a hit.",
        "If that misses, I will fire at C7.",
        "I'll fire just right of B6.",
        "Fire at B7. Fire at C7.",
        "I am after a 3-cell ship.",
        '{"row": "B", "column": 7, "hits": ["B6"], "plan": "Good. I will fire at C7."}',
    ],
)
def test_any_other_reply_is_refused(reply):
    with pytest.raises(RefusedError):
        read_reply(Rules(), reply)


def test_a_bare_cell_is_a_shot_where_there_is_no_other_move():
    assert read_reply(Rules.of("classic"), "I scan the board for gaps.\nMove: B7") == B7


FRAGMENTS = ["<think>", "</think>", "\\boxed{", "}", "[", "]", "<answer>", "Move:", "\n", " "]
WORDS = ["fire", "sonar", "A1", "C3", "I", ".", "\u00b2", "\u0301", "carrier", "v"]
CHATTER = st.lists(st.sampled_from(FRAGMENTS + WORDS), max_size=12).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(CHATTER)
def test_the_asked_line_counts_whatever_came_before(chatter):
    assert read_reply(Rules(), f"{chatter}\n</think>\nMove: sonar E5") == E5
    if "<think>" not in chatter:
        assert read_reply(Rules(), f"{chatter}\nMove: sonar E5") == E5


@pytest.mark.parametrize("unit", [*FRAGMENTS, "\u0316\u0301", "a", "*", "B7.", "[B7] ", "(a"])
def test_a_long_reply_takes_no_quadratic_time(unit):
    """A quadratic reading of this length takes minutes, and a linear one a fraction of a second."""
    start = time.process_time()
    for reply in (unit * 40_000 + "7", "Move:" + unit * 40_000 + "7"):
        with suppress(RefusedError):
            read_reply(Rules(), reply)
    assert time.process_time() - start < 5


def test_a_users_parser_gets_the_answer_and_may_refuse_it():
    def parser(answer):
        return json.loads(answer).get("move")

    assert read_reply(Rules(), '<think>{"move": "A1"}</think>{"move": "sonar E5"}', parser) == E5
    assert read_reply(Rules(), "anything", lambda _: B7) == B7
    for reply in ("Move: fire B7", "{}", '{"move": "help"}', None):
        with pytest.raises(RefusedError):
            read_reply(Rules(), reply, parser)
    with pytest.raises(ValueError, match="A parser must give a move"):
        read_reply(Rules(), '{"move": [1, 6]}', parser)
