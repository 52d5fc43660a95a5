"""Text in, text out: an environment and an agent for language models."""

import string
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs

from salvo_gym.engine.actions import cell_name, encode_action
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.envs.single import SalvoEnv
from salvo_gym.play.commands import example_move, moves_explained, read_last_move
from salvo_gym.play.refusals import RefusedError, is_legal, why_illegal
from salvo_gym.render.boards import player_scene
from salvo_gym.render.text import ship_symbol, to_plain
from salvo_gym.render.words import count, narrate

_LONGEST_TEXT = 2**15  # More than any observation. Replies may be longer.


@dataclass
class _Mistakes:
    """Turns replies into actions, and counts those that were no legal move."""

    unreadable_replies: int = 0
    illegal_moves: int = 0

    def judge(self, view: View, reply: str) -> tuple[int, str]:
        """The action, and what to tell the player if that isn't what it asked for."""
        if not isinstance(reply, str):
            raise ValueError(f"A reply must be a str, such as 'fire B2', not {reply!r:.80}.")
        try:
            move = read_last_move(view.rules, reply)
        except RefusedError as refusal:
            self.unreadable_replies += 1
            problem = f"Your last reply couldn't be read. {refusal}"
        else:
            if is_legal(view, move):
                return encode_action(view.rules, move), ""
            self.illegal_moves += 1
            problem = f"Your last move was illegal. {why_illegal(view, move)}"
        # A pass is made by an illegal action, and some games open with none.
        action = int(view.action_mask.argmin())
        if view.action_mask[action]:
            return action, f"{problem}\nIt counted as a shot at A1."
        cost = "Your whole fleet was placed for you." if view.placing else "It cost you a shot."
        return action, f"{problem}\n{cost}"


class TextWrapper(gym.Wrapper[str, str, Any, Any], RecordConstructorArgs):
    """Observations become plain text, and actions replies such as `"fire B7"`.

    The first observation of a game has the rules. A reply's last move is played. If it has none, or
    an illegal one, it wastes the shot, and the next observation says why. The info gains the game's
    `unreadable_replies` and `illegal_moves` so far.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env.unwrapped, SalvoEnv):
            raise ValueError("TextWrapper wraps a single Salvo environment.")
        RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._inner, self._salvo, self._mistakes = env, env.unwrapped, _Mistakes()
        self.observation_space = gym.spaces.Text(_LONGEST_TEXT, charset=string.printable)
        self.action_space = gym.spaces.Text(_LONGEST_TEXT, min_length=0, charset=string.printable)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        view, self._mistakes = self._salvo.view(), _Mistakes()
        return f"{_rules(view)}\n\n{_position(view)}", info | vars(self._mistakes)

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        view = self._salvo.view()
        # A game that the opponent won inside `reset` takes any reply.
        number, problem = self._mistakes.judge(view, action) if view.shots_left else (0, "")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "An illegal action")  # Its advice is about masks.
            _, reward, terminated, truncated, info = self._inner.step(number)
        text = _position(self._salvo.view(), problem)
        return text, reward, terminated, truncated, info | vars(self._mistakes)


class TextAgent:
    """An agent made from a function from text to text, such as a call of a language model.

    Each prompt stands alone: it has the rules, and then what `TextWrapper` would give. Replies are
    read as they are there.
    """

    def __init__(self, respond: Callable[[str], str]) -> None:
        if not callable(respond):
            raise ValueError(f"TextAgent needs a function from text to text, not {respond!r:.80}.")
        self._respond, self._mistakes = respond, _Mistakes()
        self._problems: dict[int, str] = {}  # By the stream of the game, until its next prompt.

    @property
    def unreadable_replies(self) -> int:
        """How many replies had no move, in all that this object has played."""
        return self._mistakes.unreadable_replies

    @property
    def illegal_moves(self) -> int:
        return self._mistakes.illegal_moves

    def start_match(self, rules: Rules) -> None:
        self._problems.clear()

    def act(self, view: View) -> int:
        prompt = f"{_rules(view)}\n\n{_position(view, self._problems.pop(view.stream, ''))}"
        action, problem = self._mistakes.judge(view, self._respond(prompt))
        if problem:
            self._problems[view.stream] = problem
        return action


def _rules(view: View) -> str:
    rules = Rules.of(view.rules, reposition=False) if view.solo else view.rules
    moves = (
        f"- {move if ' ' in move else f'fire {move}'}: {meaning}"
        for move, meaning in moves_explained(rules).items()
    )
    closing = (
        "On a board, . is an unmarked cell, and brackets mark the latest moves. End each reply "
        "with one move. A reply without one, or with an illegal one, wastes your shot."
    )
    return "\n".join([" ".join(_rule_sentences(rules, view.solo)), "Moves:", *moves, closing])


def _rule_sentences(rules: Rules, solo: bool) -> Iterator[str]:
    corner = cell_name((rules.rows - 1, rules.cols - 1))
    goal = "in as few turns as you can" if solo else "before it sinks yours"
    ships = ", ".join(
        f"{name} ({ship_symbol(rules, ship) * rules.fleet[ship]}, length {rules.fleet[ship]})"
        for ship, name in enumerate(rules.ship_names)
    )
    yield f"You are playing Battleship. Sink the enemy's hidden fleet {goal}."
    yield f"A board runs from A1 to {corner}: a letter is a row, and a number a column."
    yield f"A fleet is: {ships}."
    touch = "They may touch." if rules.touching else "They never touch, even at a corner."
    yield f"Ships lie across or down, and don't overlap. {touch}"
    yield "A ship sinks when all its cells are hit. You can't fire at a cell twice."
    if rules.sunk_report == "flag":
        yield "A sinking doesn't tell which ship it was, and only the last shot is marked as sunk."
    if rules.volley is True:
        yield "A turn has one shot for each of your ships afloat. You make them one at a time."
    elif rules.volley:
        yield f"A turn has {count(rules.volley, 'shot')}. You make them one at a time."
    if rules.sonar:
        limit = "" if rules.sonar is True else f" Each player has {count(rules.sonar, 'ping')}."
        yield f"Sonar marks a cell with a ship as a contact, and one without as clear.{limit}"
    if rules.placement and not solo:
        yield f"First you place your ships, in order, as in: {example_move(rules)}"


def _position(view: View, problem: str = "") -> str:
    scene, events = player_scene(view, solo=view.solo), view.events
    own = [number for number, event in enumerate(events) if event["player"] == view.player]
    news = [
        narrate(view.rules, "You" if player == view.player else "The enemy", list(turn))
        for player, turn in groupby(events[max(own, default=0) :], lambda event: event["player"])
    ]
    told = "\n".join(filter(None, [problem, *news]))
    headline = f"{scene.counter}. {scene.headline}."
    return "\n\n".join(filter(None, [told, to_plain(scene), headline]))
