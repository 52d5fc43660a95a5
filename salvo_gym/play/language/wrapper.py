"""An environment that gives text and takes text."""

import string
import warnings
from collections import Counter
from typing import Any, NoReturn, SupportsFloat

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector.utils import create_shared_memory

from salvo_gym.envs.single import SalvoEnv
from salvo_gym.play.language.prompts import (
    INSTRUCTION,
    describe_cost,
    describe_position,
    describe_rules,
)
from salvo_gym.play.language.replies import Parser, Verdict, judge

_LONGEST_TEXT = 2**15  # More than any observation. Replies may be longer.


class _ObservationText(gym.spaces.Text):
    """A space that refuses shared memory, from which Gymnasium's async vector would read zeros."""


@create_shared_memory.register(_ObservationText)
def _refuse_shared_memory(*_: object, **__: object) -> NoReturn:
    raise ValueError(
        "Gymnasium's shared memory can't carry text. Pass vector_kwargs={'shared_memory': False} "
        "to make_vec, or shared_memory=False to AsyncVectorEnv."
    )


class TextWrapper(gym.Wrapper[str, str | None, Any, Any], RecordConstructorArgs):
    """Observations become plain text, and actions replies such as `"Move: fire B7"`.

    The first observation of a game has the rules. A reply that is unreadable, or has an illegal
    move, wastes the shot, and the next observation says why. The info gains the game's
    `unreadable_replies` and `illegal_moves` so far. `parser` and `instruction` are as for
    `TextAgent`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        parser: Parser | None = None,
        instruction: str = INSTRUCTION,
    ) -> None:
        if not isinstance(env.unwrapped, SalvoEnv):
            raise ValueError("TextWrapper wraps a single Salvo environment.")
        RecordConstructorArgs.__init__(
            self, parser=parser, instruction=instruction, _disable_deepcopy=True
        )
        gym.Wrapper.__init__(self, env)
        self._inner = env
        self._salvo = env.unwrapped
        self._parser = parser
        self._instruction = instruction
        self._mistakes: Counter[str | None] = Counter()
        characters = frozenset(string.printable + instruction)
        self.observation_space = _ObservationText(
            _LONGEST_TEXT, charset="".join(sorted(characters))
        )
        self.action_space = gym.spaces.Text(_LONGEST_TEXT, min_length=0, charset=string.printable)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._mistakes.clear()
        view = self._salvo.view()
        text = f"{describe_rules(view, self._instruction)}\n\n{describe_position(view)}"
        return text, info | self._counts()

    def step(self, action: str | None) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        view = self._salvo.view()
        # A game that the opponent won inside `reset` takes any reply.
        verdict = judge(view, action, self._parser) if view.shots_left else Verdict(action=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "An illegal action")  # Its advice is about masks.
            _, reward, terminated, truncated, info = self._inner.step(verdict.action)
        self._mistakes[verdict.mistake] += 1
        mistakes = [verdict.explanation, describe_cost(view)] if verdict.mistake else []
        if verdict.mistake == "unreadable":
            mistakes.append(self._instruction)
        text = describe_position(self._salvo.view(), mistakes)
        return text, reward, terminated, truncated, info | self._counts()

    def _counts(self) -> dict[str, int]:
        return {
            "unreadable_replies": self._mistakes["unreadable"],
            "illegal_moves": self._mistakes["illegal"],
        }
