"""The other side of an `IsolatedAgent`: what runs in the agent's own process."""

import faulthandler
import importlib
import random
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from salvo_gym.arena.entrants.logs import logging_to
from salvo_gym.engine.fleets import Fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.transport import PackedViews, unpack_views
from salvo_gym.players.agent import Agent, call_hook, choose_actions, learns, prefers_batches
from salvo_gym.players.agent_files import is_shipped, move_into
from salvo_gym.players.mix import OpponentMix
from salvo_gym.players.placing import choose_fleets, places_fleets
from salvo_gym.players.registry import LoadError, make_agent
from salvo_gym.players.runner import Runner
from salvo_gym.tracebacks import place_of, reason_of, traceback_of

Reply: TypeAlias = tuple[object, bytes]  # A result or a `Failure`, and what was printed.

# The public modules of the libraries that are slow to import, and safe to fork once imported.
_PRELOADABLE = re.compile(r"(numpy|scipy|numba|torch|salvo_gym\.agents)(\.[a-z]\w*){0,2}")
# Bound now, since an agent's typo, such as `np.random.seed = 42`, may replace them.
_SEED_PYTHON = random.seed
_SEED_NUMPY = np.random.seed


@dataclass(frozen=True)
class Traits:
    """What a stand-in has to know about an agent before a match.

    Attributes:
        description: Which class or object it is, for a report.
        estimates: Those of the methods `heat_map` and `win_chance` that it has.
        libraries: The modules to import before its process is forked.
    """

    description: str = ""
    learns: bool = False
    acts_in_batches: bool = False
    places_fleets: bool = False
    counts_replies: bool = False
    estimates: tuple[str, ...] = ()
    weights_checksum: str | None = None
    libraries: tuple[str, ...] = ()

    @classmethod
    def of(cls, agent: Agent, rules: Rules) -> "Traits":
        is_mix = isinstance(agent, OpponentMix)
        if is_mix and places_fleets(agent, rules):
            raise ValueError(
                "The members of a mix can't place their fleets from a file or under a CPU limit."
            )
        checksum = getattr(agent, "weights_checksum", None)
        return cls(
            description=("Salvo's " if is_shipped(agent) else "class ") + type(agent).__name__,
            learns=learns(agent),
            # A mix may have members that need one game at a time.
            acts_in_batches=prefers_batches(agent, "act", "act_batch") and not is_mix,
            places_fleets=places_fleets(agent, rules),
            counts_replies=hasattr(agent, "take_reply_counts"),
            estimates=tuple(name for name in ("heat_map", "win_chance") if hasattr(agent, name)),
            weights_checksum=checksum if isinstance(checksum, str) else None,
            libraries=tuple(filter(_PRELOADABLE.fullmatch, list(sys.modules))),
        )


@dataclass(frozen=True)
class Failure:
    """An exception as text. `place` is the user's file and line, which `reason` also has."""

    reason: str
    place: str = ""
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, LoadError) and error.__cause__:
            error = error.__cause__
        if type(error) is ValueError and not place_of(error):  # Salvo's own refusal.
            return cls(str(error))
        return cls(reason_of(error), place_of(error), traceback_of(error))


class Host:
    """Answers requests, each the name of one of its methods and that method's arguments.

    Args:
        load: Makes the agent.
        rules: Those of every game.
        file: The agent's Python file, if it has one.
        seed: For the global generators, until the first game.
    """

    def __init__(
        self, load: Callable[[], Agent], rules: Rules, file: Path | None, seed: int
    ) -> None:
        self.rules = rules
        self._load = load
        self._file = file
        self._seed = seed
        self._known_streams: set[int] = set()

    def __call__(self, request: tuple[Any, ...]) -> Reply:
        method, *arguments = request
        log = bytearray()
        with logging_to(log):
            try:
                result = getattr(self, method)(*arguments)
            except BaseException as error:
                result = Failure.of(error)
        return result, bytes(log)

    def preload(self, libraries: tuple[str, ...]) -> None:
        preload(self.rules, libraries)

    def load(self) -> Traits:
        faulthandler.enable(2)  # A crash in native code prints its Python stack.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._file:
            move_into(self._file.parent)
            sys.argv = [self._file.name]
            sys.dont_write_bytecode = True
        _seed_global_generators(self._seed)
        self._agent = self._load()
        return Traits.of(self._agent, self.rules)

    def warm_up(self) -> None:
        """Another copy plays a game, so that imports and compiling stay off the clock."""
        games = Games(self.rules, seed=0)
        with Runner(self.rules, (self._load(), make_agent("random", self.rules))) as runner:
            runner.open(games, 0)
            runner.play(games)
            runner.close(games)

    def start_match(self) -> None:
        call_hook(self._agent, "start_match", self.rules)

    def place_fleet(self, seed: int) -> Fleet | None:
        _seed_global_generators(seed)
        return choose_fleets(self._agent, self.rules, [seed])[0]

    def act(self, packed: PackedViews) -> list[int]:
        views = unpack_views(self.rules, packed)
        new_streams = set(views.streams.tolist()) - self._known_streams  # Each game has its own.
        if new_streams:
            self._known_streams |= new_streams
            _seed_global_generators(min(new_streams))
        return list(choose_actions(self._agent, views).tolist())

    def estimate(self, name: str, packed: PackedViews) -> object:
        return call_hook(self._agent, name, unpack_views(self.rules, packed)[0])

    def end_game(self, packed: PackedViews) -> None:
        call_hook(self._agent, "end_game", unpack_views(self.rules, packed)[0])

    def take_reply_counts(self, player: int) -> object:
        return call_hook(self._agent, "take_reply_counts", player)

    def end_match(self) -> None:
        call_hook(self._agent, "end_match")


@cache
def preload(rules: Rules, libraries: tuple[str, ...]) -> None:
    """Import those libraries, and load the compiled code that agents commonly use."""
    for name in libraries:
        with suppress(Exception):  # Not every entry of `sys.modules` can be imported by its name.
            importlib.import_module(name)
    views = Games(rules).views()
    for member in ("observation", "action_mask", "seed", "enemy_waters"):
        getattr(views[0], member)
    choose_actions(make_agent("hard", rules), views)


def _seed_global_generators(seed: int) -> None:
    _SEED_PYTHON(seed)
    _SEED_NUMPY(divmod(seed, 2**32))  # It takes words of 32 bits.
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
