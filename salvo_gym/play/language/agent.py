"""An agent that asks a language model for each move."""

import inspect
import os
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views
from salvo_gym.play.language.calls import awaited, run_jobs
from salvo_gym.play.language.prompts import (
    INSTRUCTION,
    describe_cost,
    describe_position,
    describe_rules,
)
from salvo_gym.play.language.replies import Parser, Verdict, check_reply, judge
from salvo_gym.play.language.transcript import Question, Transcript
from salvo_gym.players.agent import ActsInBatches, ReplyCounts

MAX_RETRIES = 100
MAX_CONCURRENCY = 1024


class _Explanation(NamedTuple):
    """Why a game's last shot was wasted, for the prompt after `turns` turns."""

    turns: int
    sentences: list[str]


class TextAgent(ActsInBatches):
    """An agent made from a function from text to text, such as a call of a language model.

    Each prompt stands alone: it has the rules, what `TextWrapper` would give, and a request.

    Args:
        respond: A plain or an `async` function from a prompt to a reply, or to `None` for none.
        retries: How often to ask again, with the reason, before a mistake wastes the shot.
        concurrency: The most calls in flight. Above 1, a plain function is called from threads.
        model: The name of the model and its settings, for the result and the transcript.
        transcript: A file that keeps every call, and answers it again. It needs `model`.
        parser: A function from a reply, less its reasoning, to a move such as `"fire B7"` or
            `Fire((1, 6))`. If it gives `None` or raises `ValueError`, the reply is unreadable.
        instruction: The prompt's sentence on the form of a reply. Change it with `parser`.
    """

    def __init__(
        self,
        respond: Callable[[str], Awaitable[str | None] | str | None],
        *,
        retries: int = 0,
        concurrency: int = 1,
        model: str | None = None,
        transcript: str | os.PathLike[str] | None = None,
        parser: Parser | None = None,
        instruction: str = INSTRUCTION,
    ) -> None:
        if not callable(respond):
            raise ValueError(f"TextAgent needs a function from text to text, not {respond!r:.80}.")
        if parser is not None and not callable(parser):
            raise ValueError(f"parser must be a function of a reply, not {parser!r:.80}.")
        if model is not None and not isinstance(model, str):
            raise ValueError(f"model must be the model's name, not {model!r:.80}.")
        self._respond = respond
        self._retries = whole_number("retries", retries, 0, MAX_RETRIES)
        self._concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self._model = model
        self._parser = parser
        self._instruction = instruction
        self._transcript = None
        if transcript is not None:
            if not model:
                raise ValueError("A transcript needs model=NAME, to tell whose replies it holds.")
            self._transcript = Transcript(transcript, model)
        self._lifetime_counts = ReplyCounts()
        self._counts_by_seat: defaultdict[int, ReplyCounts] = defaultdict(ReplyCounts)
        self._explanations: dict[int, _Explanation] = {}  # By each game's stream.

    @property
    def unreadable_replies(self) -> int:
        """How many replies had no move, in all that this object has played."""
        return self._lifetime_counts.unreadable_replies

    @property
    def illegal_moves(self) -> int:
        """How many replies had an illegal move, in all that this object has played."""
        return self._lifetime_counts.illegal_moves

    def start_match(self, rules: Rules) -> None:
        self._explanations.clear()
        self._counts_by_seat.clear()

    def take_reply_counts(self, player: int) -> ReplyCounts | None:
        """For the arena: the counts in one seat since they were last taken."""
        return self._counts_by_seat.pop(player, None)

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        if self._transcript:
            self._transcript.refresh()
        each_view = list(views)
        jobs = [partial(self._ask_for_move, view) for view in each_view]
        verdicts = run_jobs(jobs, self._concurrency)  # For each game, one for each call.
        # The agent changes only once every game has its move, so a failed batch can be repeated.
        for view, attempts in zip(each_view, verdicts, strict=True):
            self._count(view.player, attempts)
            self._remember(view, attempts[-1])
        return np.array([attempts[-1].action for attempts in verdicts], np.int64)

    def _ask_for_move(self, view: View, stopping: threading.Event) -> list[Verdict]:
        """The verdict on each reply, up to the first legal move or the last retry."""
        explanation = self._explanations.get(view.stream)
        mistakes = explanation.sentences if explanation and explanation.turns == view.turns else []
        rules = describe_rules(view, self._instruction)
        position = describe_position(view, mistakes)
        # A small model goes on copying the boards unless the prompt ends in a request.
        prompt = f"{rules}\n\n{position}\n\nWhat is your move? {self._instruction}"
        verdicts = []
        for retry in range(1 + self._retries):
            if stopping.is_set():
                raise CancelledError
            question = Question(f"{view.stream:016x}", view.turns + 1, retry, prompt)
            verdict = judge(view, self._reply(question), self._parser)
            verdicts.append(verdict)
            if not verdict.mistake:
                break
            prompt += f"\n\n{verdict.explanation} Try again. {self._instruction}"
        return verdicts

    def _reply(self, question: Question) -> str | None:
        if self._transcript:
            return self._transcript.reply(question, self._call)
        return self._call(question.prompt)

    def _call(self, prompt: str) -> str | None:
        reply = self._respond(prompt)
        if inspect.isawaitable(reply):
            return check_reply(awaited(reply))
        return check_reply(reply)

    def _count(self, player: int, attempts: list[Verdict]) -> None:
        mistakes = [verdict.mistake for verdict in attempts]
        counts = ReplyCounts(
            model=self._model,
            retry_limit=self._retries,
            calls=len(attempts),
            retries=len(attempts) - 1,
            unreadable_replies=mistakes.count("unreadable"),
            illegal_moves=mistakes.count("illegal"),
        )
        self._counts_by_seat[player] += counts
        self._lifetime_counts += counts

    def _remember(self, view: View, verdict: Verdict) -> None:
        """Keep a mistake that was not put right, to explain it in the game's next prompt."""
        self._explanations.pop(view.stream, None)
        if verdict.mistake:
            next_turn = view.turns if view.placing else view.turns + 1
            sentences = [verdict.explanation, describe_cost(view)]
            self._explanations[view.stream] = _Explanation(next_turn, sentences)
