"""An agent as the arena holds it: named, cheap to send to a worker, and loaded once there."""

import os
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, learns
from salvo_gym.players.registry import AGENT_NAMES, make_agent
from salvo_gym.players.scripted.agent import SalvoAI

AgentSource: TypeAlias = str | os.PathLike[str] | Agent

MAX_AGENTS = 64

_CHECKPOINT_FILES = ("weights.safetensors", "agent.json")


@dataclass(frozen=True)
class Entrant:
    source: AgentSource = field(compare=False)
    allow_pickle: bool = False
    # The cache's key. A name won't do: the file behind it may change between two evaluations.
    _token: uuid.UUID = field(default_factory=uuid.uuid4, repr=False)

    @property
    def name(self) -> str:
        if isinstance(self.source, str | os.PathLike):
            return os.fspath(self.source)
        return self.source.level if type(self.source) is SalvoAI else type(self.source).__name__

    def load(self, rules: Rules, opponent: str | None = None) -> Agent:
        """The agent, ready for a match. One that learns is made anew for each."""
        if not isinstance(self.source, str | os.PathLike):
            return make_agent(self.source, rules)
        if self.name.lower() != "ppo":  # Only this name depends on the opponent.
            opponent = None
        shared = _load_once(self, rules, opponent)
        return _load_once.__wrapped__(self, rules, opponent) if learns(shared) else shared


def default_rules(sources: Iterable[AgentSource | None], *, solo: bool = False) -> Rules:
    """The rules for agents that were given none: those that their networks were trained for."""
    trained_for = set(filter(None, map(_own_rules, sources)))
    if len(trained_for) > 1:
        raise ValueError("These agents were trained for different rules. Choose some with --rules.")
    return trained_for.pop() if trained_for else Rules.of("classic" if solo else "salvo")


def _own_rules(source: AgentSource | None) -> Rules | None:
    if isinstance(source, str | os.PathLike) and _is_checkpoint(source):
        from salvo_gym.agents.neural.checkpoint import load_agent  # It loads torch.

        source = load_agent(source)
    rules = getattr(getattr(source, "network", None), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _is_checkpoint(source: str | os.PathLike[str]) -> bool:
    if isinstance(source, str) and source.lower() in AGENT_NAMES:
        return False
    if os.path.isdir(source):  # noqa: PTH112  (Path.is_dir raises on a name that is too long.)
        return True
    path = Path(source)
    return path.name in _CHECKPOINT_FILES and path.with_name(_CHECKPOINT_FILES[0]).exists()


def check_names(names: Sequence[str], fewest: int) -> tuple[str, ...]:
    """The names of a table's rows, which have to differ."""
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"The agents must be a list of names, not {names!r:.80}.")
    if not fewest <= len(names) <= MAX_AGENTS:
        raise ValueError(f"Name {fewest} to {MAX_AGENTS} agents, not {len(names)}.")
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"The agent {name!r} is named twice.")
    return tuple(names)


@lru_cache(maxsize=MAX_AGENTS)
def _load_once(entrant: Entrant, rules: Rules, opponent: str | None) -> Agent:
    return make_agent(entrant.source, rules, opponent=opponent, allow_pickle=entrant.allow_pickle)
