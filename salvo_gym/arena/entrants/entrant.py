"""An agent as the arena holds it: named, cheap to send to a worker, and loaded once there."""

import copy
import os
import pickle
import uuid
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from salvo_gym.agents.external import ExternalBot
from salvo_gym.arena.entrants.host import Host, Traits
from salvo_gym.arena.entrants.isolated import Allowance, IsolatedAgent, check_cpu_limit
from salvo_gym.arena.workers.packing import pack
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, learns
from salvo_gym.players.registry import (
    AgentObject,
    AgentSource,
    SourceFile,
    parse_agent,
)
from salvo_gym.players.scripted.agent import is_compiled

Source = TypeVar("Source")

MAX_AGENTS = 64


class Entrant:
    """An entrant is equal to its copies in other processes, and to nothing else.

    Args:
        source: Anything that `make_agent` takes.
        allow_pickle: Whether that may be a Stable-Baselines3 `.zip`.
        name: What results call it, if not what it is given as.
        cpu_limit: Its CPU seconds for a game, or 0 for no limit.
        is_reused: Whether it plays several matches. An object that learns then plays each as a
            fresh copy, so that no result depends on which worker had which match.
        timeout: For a tournament's submission, the seconds that it may take over one call.

    Attributes:
        traits: For a Python file or a submission, what it proved to be when it was first loaded.
    """

    def __init__(
        self,
        source: AgentSource,
        allow_pickle: bool = False,
        *,
        name: str | None = None,
        cpu_limit: float | None = None,
        is_reused: bool = False,
        timeout: float | None = None,
    ) -> None:
        self.spec = parse_agent(source)
        self.name = self.spec.name if name is None else name
        self.traits: Traits | None = None
        self._timeout = timeout
        self._loading_seed = 0
        self._allow_pickle = allow_pickle
        self.cpu_limit = check_cpu_limit(cpu_limit)
        self._is_reused = is_reused or bool(self.cpu_limit)  # A warm-up game is a match too.
        # The cache's key. A name won't do: the file behind it may change between two evaluations.
        self._token = uuid.uuid4()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entrant) and self._token == other._token

    def __hash__(self) -> int:
        return hash(self._token)

    @property
    def is_submission(self) -> bool:
        return self._timeout is not None

    def with_loading_seed(self, seed: int) -> "Entrant":
        """The same entrant, with the seed that its global generators have while it loads."""
        entrant = copy.copy(self)
        entrant._loading_seed = seed  # noqa: SLF001
        return entrant

    def without_cpu_limit(self) -> "Entrant":
        entrant = copy.copy(self)
        entrant.cpu_limit = None
        return entrant

    def load(self, rules: Rules, opponent: str | None = None) -> Agent:
        """The agent, ready for a match. A file, a submission or a timed one plays in isolation."""
        if self.is_submission or isinstance(self.spec, SourceFile):
            return self._load_isolated(rules)
        agent = self._load_here(rules, opponent)
        # The compiled players take microseconds over a game.
        if self.cpu_limit is None or is_compiled(agent):
            return agent
        if isinstance(agent, ExternalBot):
            agent.cpu_limit = self.cpu_limit
            return agent
        host = Host(partial(self._load_here, rules, opponent), rules, None, self._loading_seed)
        return IsolatedAgent(host, Traits.of(agent, rules), Allowance(self.cpu_limit))

    def _load_isolated(self, rules: Rules) -> Agent:
        """None of its code runs in this process."""
        file = self.spec.path if isinstance(self.spec, SourceFile) else None
        make = partial(self.spec.make, rules, allow_pickle=self._allow_pickle)
        host = Host(make, rules, file, self._loading_seed)
        if self.traits is None:
            try:
                self.traits = IsolatedAgent.inspect(host, self._timeout)
            except ValueError as error:
                raise ValueError(f"Can't load the agent {self.name!r}. {error}") from None
        limits = Allowance(self.cpu_limit, self._timeout)
        return IsolatedAgent(host, self.traits, limits, hides_seed=True)

    def _load_here(self, rules: Rules, opponent: str | None) -> Agent:
        """One that learns is made anew for each match."""
        if isinstance(self.spec, AgentObject):
            is_copied = self._is_reused and learns(self.spec.agent)
            spec: AgentObject = pickle.loads(pack(self.spec)) if is_copied else self.spec
            return spec.make(rules)
        opponent = opponent if self.spec.depends_on_opponent else None
        shared = _make_once(self, rules, opponent)
        return self._make(rules, opponent) if learns(shared) else shared

    def _make(self, rules: Rules, opponent: str | None) -> Agent:
        return self.spec.make(rules, opponent, self._allow_pickle)


_make_once = lru_cache(maxsize=MAX_AGENTS)(Entrant._make)


def named(agents: Sequence[Source] | Mapping[str, Source], fewest: int) -> dict[str, Source]:
    """The agents by the names of a table's rows. Objects of one class are numbered."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise ValueError(f"The agents must be a list, or a dict by name, not {agents!r:.80}.")
    if not fewest <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"Name {fewest} to {MAX_AGENTS} agents, not {len(agents)}.")
    if isinstance(agents, Mapping):
        if not all(isinstance(name, str) for name in agents):
            raise ValueError(f"The agents' names must be strings, not {list(agents)!r:.80}.")
        return dict(agents)
    names = [parse_agent(agent).name for agent in agents]
    by_name: dict[str, Source] = {}
    for index, (name, agent) in enumerate(zip(names, agents, strict=True)):
        is_object = not isinstance(agent, str | os.PathLike)
        if is_object and names.count(name) > 1:
            name = f"{name} {names[: index + 1].count(name)}"
        if name in by_name:
            raise ValueError(f"The agent {name!r} is named twice.")
        by_name[name] = agent
    return by_name


def weights_of(agent: Agent) -> str | None:
    """The checksum that tells a network's weights from others of the same name."""
    checksum = getattr(agent, "weights_checksum", None)
    return checksum if isinstance(checksum, str) else None
