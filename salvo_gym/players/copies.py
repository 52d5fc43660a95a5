"""Copies that keep the games of a plain agent apart.

A plain agent has `act` and no `act_batch`. It may keep notes on its game, so one object must never
be shown two games in turn.
"""

import io
import pickle
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from salvo_gym.players.agent import Agent, learns

# Above this, copying an agent for each game costs more than a network gains from batches.
MAX_CHEAP_BYTES = 2**20

# What copies share with the original. The types are named, so that no library has to be imported.
_SHARED_TYPES = {
    # Code.
    "builtins.type",
    "builtins.function",
    "builtins.module",
    # A copied random generator would repeat the same draws in every game.
    "_random.Random",
    "numpy.random._generator.Generator",
    "numpy.random.mtrand.RandomState",
    "torch._C.Generator",
    # Weights are large, and may be in training.
    "torch.nn.parameter.Parameter",
    "stable_baselines3.common.base_class.BaseAlgorithm",
    # An agent that holds its environment would otherwise copy its own copies.
    "gymnasium.core.Env",
    "gymnasium.vector.vector_env.VectorEnv",
}
# These agents and Salvo's own subclasses of them keep no notes, so they are shared too.
_SHARED_AGENTS = {
    "salvo_gym.players.scripted.agent.ScriptedAgent",
    "salvo_gym.agents.neural.agent.PPOAgent",
}


class GameInProgress:
    """One game of an agent that follows one at a time, and the object that plays it.

    An agent that learns over a match is never copied, since its copies would learn in vain.

    Args:
        agent: The original.
        overlaps: Whether other games are known to run beside this one, which then gets a copy.
            Otherwise it gets the original. Should another game ask for that meanwhile, as when two
            environments share an opponent, this one goes on with a copy.
    """

    # By an agent's id: the game that has the original, in any runner.
    _holders: ClassVar[WeakValueDictionary[int, "GameInProgress"]] = WeakValueDictionary()

    def __init__(self, agent: Agent, *, overlaps: bool) -> None:
        self._agent = agent
        self._refusal: str | None = None
        if overlaps and not learns(agent):
            with suppress(Exception):  # It needs no copy if it is asked only once in each game.
                self._agent = _Snapshot(agent).restore()
        earlier = self._holders.get(id(self._agent))
        if earlier:
            earlier.go_on_with_copy()
        self._holders[id(self._agent)] = self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)  # An environment was copied in the middle of this game.
        if self._refusal is None:
            self._holders[id(self._agent)] = self

    @property
    def agent(self) -> Agent:
        if self._refusal is not None:
            name = type(self._agent).__name__
            raise ValueError(f"One {name} is asked to play several games at once. {self._refusal}")
        return self._agent

    def go_on_with_copy(self) -> None:
        """Give up the original. If no copy can be made, this game's next move raises an error."""
        if learns(self._agent):
            self._refusal = "It has end_game, so give each seat and each environment its own."
            return
        try:
            self._agent = _Snapshot(self._agent).restore()
        except Exception as error:  # Pickling runs the user's code, which can raise anything.
            self._refusal = (
                f"It can't be copied ({error}). If it keeps no notes on its game, give it a method "
                "act_batch(views)."
            )


def is_cheap_to_copy(agent: Agent) -> bool:
    """Whether copies of the agent are small, and have all of its notes to themselves."""
    try:
        snapshot = _Snapshot(agent)
        snapshot.restore()
    except Exception:  # Pickling runs the user's code, which can raise anything.
        return False
    return len(snapshot.pickled) <= MAX_CHEAP_BYTES and not snapshot.shares_a_closure


class _Snapshot:
    """An agent's state. Unlike `deepcopy`, a pickler can choose by type what is to be shared."""

    def __init__(self, agent: Agent) -> None:
        file = io.BytesIO()
        pickler = _Pickler(file, agent)
        pickler.dump(agent)
        self.pickled = file.getvalue()
        self._shared = pickler.shared

    @property
    def shares_a_closure(self) -> bool:
        """Functions aren't copied, so notes in a closure's variables would be common to all."""
        return any(isinstance(value, FunctionType) and value.__closure__ for value in self._shared)

    def restore(self) -> Agent:
        unpickler = _Unpickler(io.BytesIO(self.pickled))
        unpickler.shared = self._shared
        agent: Agent = unpickler.load()
        return agent


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, agent: Agent) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._agent = agent
        self.shared: list[object] = []

    def persistent_id(self, value: object) -> int | None:
        kind: type = type(value)
        if value is self._agent or not _is_shared(kind):
            return None
        self.shared.append(value)
        return len(self.shared) - 1


class _Unpickler(pickle.Unpickler):
    shared: list[object]

    def persistent_load(self, number: int) -> object:
        return self.shared[number]


@lru_cache(maxsize=1024)
def _is_shared(kind: type) -> bool:
    bases = {f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__}
    if bases & _SHARED_AGENTS:
        return kind.__module__.startswith("salvo_gym.")  # A user's subclass may keep notes.
    return bool(bases & _SHARED_TYPES)
