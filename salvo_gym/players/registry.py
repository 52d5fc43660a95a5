"""Agents by name. `parse_agent` alone takes a name apart, into one kind of `AgentSpec`.

Agents' modules are named by strings, so that torch loads only when it is needed.
"""

import os
import pkgutil
import re
import shlex
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, call_hook
from salvo_gym.players.agent_files import (
    acts,
    advice_on,
    choose_agent,
    is_python,
    run_file,
    visiting,
)
from salvo_gym.players.scripted.agent import SalvoAI, ScriptedAgent
from salvo_gym.players.scripted.style import BASELINES, LEVELS
from salvo_gym.players.stored import (
    DESCRIPTION,
    RUN_CHECKPOINTS,
    RUN_CONFIG,
    RUN_LOG,
    RUN_STATE,
    SIGNS_OF_WEIGHTS,
    WEIGHTS,
)
from salvo_gym.tracebacks import locating_errors, reason_of

AgentSource: TypeAlias = str | os.PathLike[str] | Agent

PPO_NAMES = ("ppo-easy", "ppo-medium", "ppo-hard", "ppo-league", "ppo-classic")
# The weights that those names once had: -v0 in release 0.1, and -v1 in release 0.2.
RELEASED_PPO_NAMES = (
    "ppo-easy-v0",
    "ppo-medium-v0",
    "ppo-hard-v0",
    "ppo-league-v0",
    "ppo-classic-v0",
    "ppo-league-v1",
    "ppo-classic-v1",
)
_CLASSES = {
    "posterior": "salvo_gym.agents.posterior:PosteriorAgent",
    "adaptive": "salvo_gym.agents.adaptive:AdaptiveAgent",
    "maximin": "salvo_gym.agents.maximin:MaximinAgent",
    "nash": "salvo_gym.solver.solver:NashAgent",
}
AGENT_NAMES = (*BASELINES, *LEVELS, *PPO_NAMES, *RELEASED_PPO_NAMES, "ppo", *_CLASSES)

_LOAD_CHECKPOINT = "salvo_gym.agents.neural.checkpoint:load_agent"
_LOAD_SHIPPED = "salvo_gym.agents.neural.checkpoint:load_shipped"
_LOAD_BRAIN = "salvo_gym.agents.brain:load_brain"
_LOAD_SB3_MODEL = "salvo_gym.agents.sb3_model:load_model"
_START_BOT = "salvo_gym.agents.external:ExternalBot"

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


class LoadError(ValueError):
    """The user's own code failed while an agent was made. That failure is its cause."""


def make_agent(
    agent: AgentSource,
    rules: str | Rules = "salvo",
    *,
    opponent: str | None = None,
    allow_pickle: bool = False,
) -> Agent:
    """An agent that can play `rules`, or a `ValueError` that says why not.

    Args:
        agent: A name, a path to a Python file, a checkpoint or a brain, `module:attribute`,
            `cmd:PROGRAM ARGS`, or an agent, which passes through.
        rules: The rules that it will play.
        opponent: The name of its opponent, from which `"ppo"` chooses a network.
        allow_pickle: Whether to load a Stable-Baselines3 `.zip`, which runs code from the file.
    """
    return parse_agent(agent).make(Rules.of(rules), opponent, allow_pickle)


def parse_agent(source: object) -> "AgentSpec":
    """The first kind that fits. Nothing is loaded, imported or started."""
    if isinstance(source, os.PathLike):
        return _parse_path(os.fsdecode(source))
    if not isinstance(source, str):
        name = source.level if type(source) is SalvoAI else type(source).__name__
        return AgentObject(name, source)
    if source.lower() in AGENT_NAMES:
        return ShippedAgent(source)
    if source.startswith("cmd:"):
        return BotCommand.of(source)
    path = Path(source)
    if _IMPORT_PATH.fullmatch(source) and not _exists(source):
        return ImportedAgent.of(source)
    if _exists(source) or path.suffix or len(path.parts) > 1 or "*" in source:
        return _parse_path(source)
    raise unknown("agent", source, AGENT_NAMES)


def _parse_path(name: str) -> "AgentSpec":
    path = Path(name)
    return SourceFile(name, path.absolute()) if is_python(path) else StoredAgent(name)


def files_of(*sources: AgentSource | None) -> list[Path]:
    """The user's files that these agents are read from, and that no output may replace."""
    specs = [parse_agent(source) for source in sources if source is not None]
    return [path for spec in specs for path in spec.files() if _exists(path)]


def default_rules(sources: Iterable[AgentSource | None], *, solo: bool = False) -> Rules:
    """The rules for agents that were given none: those that their networks were trained for."""
    specs = [parse_agent(source) for source in sources if source is not None]
    trained_for = set(filter(None, (spec.own_rules() for spec in specs)))
    if len(trained_for) > 1:
        raise ValueError("These agents were trained for different rules. Choose some with --rules.")
    return trained_for.pop() if trained_for else Rules.of("classic" if solo else "salvo")


@dataclass(frozen=True)
class AgentSpec(ABC):
    """How to get an agent, in a form that can be sent to another process.

    A new kind of name is a subclass, and a branch in `parse_agent`.

    Attributes:
        name: What results call the agent. A name or a path stays as the user wrote it.
    """

    name: str

    def __str__(self) -> str:
        return self.name

    def make(self, rules: Rules, opponent: str | None = None, allow_pickle: bool = False) -> Agent:
        """See `make_agent`."""
        found: Agent = self._load(rules, opponent, allow_pickle)
        if isinstance(found, type) or not acts(found):
            raise ValueError(
                f"{self.name!r} is not an agent: it gives {found!r:.80}, "
                "where an object with act(view) is needed."
            )
        with locating_errors():
            call_hook(found, "check_rules", rules)
        return found

    def files(self) -> list[Path]:
        """The user's files that it may be read from."""
        return []

    def own_rules(self) -> Rules | None:
        """The rules that it was trained for, if it is a user's network."""
        return None

    @property
    def depends_on_opponent(self) -> bool:
        return False

    @abstractmethod
    def _load(self, rules: Rules, opponent: str | None, allow_pickle: bool) -> Any: ...

    @contextmanager
    def _running_users_code(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise LoadError(f"Can't load the agent {self.name!r}. {reason_of(error)}") from error


@dataclass(frozen=True)
class AgentObject(AgentSpec):
    """An agent that was given as itself."""

    agent: object

    def own_rules(self) -> Rules | None:
        return _rules_of_network(self.agent)

    def _load(self, *_: object) -> Any:
        return self.agent


class ShippedAgent(AgentSpec):
    """One of `AGENT_NAMES`, in any letter case."""

    @property
    def depends_on_opponent(self) -> bool:
        return self.name.lower() == "ppo"

    def _load(self, rules: Rules, opponent: str | None, _allow_pickle: bool) -> Any:
        if any(Path(self.name, sign).exists() for sign in SIGNS_OF_WEIGHTS):
            advice = f"{self} is the shipped agent. For your folder, say ./{self}"
            warnings.warn(advice, stacklevel=4)
        name = _suitable_ppo(rules, opponent) if self.depends_on_opponent else self.name.lower()
        if name in BASELINES:
            return ScriptedAgent(BASELINES[name])
        if name in LEVELS:
            return SalvoAI(name)
        if name in _CLASSES:
            return pkgutil.resolve_name(_CLASSES[name])()
        return pkgutil.resolve_name(_LOAD_SHIPPED)(name)


class StoredAgent(AgentSpec):
    """A path to a checkpoint, a run, a brain or a Stable-Baselines3 model."""

    @property
    def path(self) -> Path:
        return Path(self.name)

    @property
    def exists(self) -> bool:
        return _exists(self.name)

    @property
    def is_plain_folder(self) -> bool:
        """Whether it is a folder that is no agent itself, though it may hold some."""
        signs = (RUN_CONFIG, WEIGHTS, *SIGNS_OF_WEIGHTS)
        is_folder = self.exists and self.path.is_dir()
        return is_folder and not any(_exists(self.path / sign) for sign in signs)

    @property
    def run(self) -> Path:
        """The run's folder, whether it is given by itself or by one of its checkpoints."""
        folder = self._checkpoint() or self.path
        return folder.parent if folder.name in RUN_CHECKPOINTS else folder

    def files(self) -> list[Path]:
        checkpoint = self._checkpoint()
        if checkpoint is None:
            return [self.path]
        folders = (checkpoint, *(self.run / name for name in RUN_CHECKPOINTS))
        weights = [folder / name for folder in folders for name in (WEIGHTS, DESCRIPTION)]
        return weights + [self.run / name for name in (RUN_CONFIG, RUN_LOG, RUN_STATE)]

    def own_rules(self) -> Rules | None:
        folder = None if self.is_plain_folder else self._checkpoint()
        if folder is None:
            return None
        agent = pkgutil.resolve_name(_LOAD_CHECKPOINT)(folder)
        return _rules_of_network(agent)

    def _checkpoint(self) -> Path | None:
        if not self.exists:
            return None
        if self.path.is_dir():
            return self.path
        is_part = self.path.name in (WEIGHTS, DESCRIPTION) and self.path.with_name(WEIGHTS).exists()
        return self.path.parent if is_part else None

    def _load(self, _rules: Rules, _opponent: str | None, allow_pickle: bool) -> Any:
        if not self.exists:
            raise ValueError(f"There is no file or folder {self.name!r} to load an agent from.")
        path = self.path
        suffix = self.path.suffix.lower()
        advice = advice_on(path) if path.is_file() else None
        if advice:
            raise ValueError(advice)
        if suffix == ".zip":
            if not allow_pickle:
                raise ValueError(
                    f"Loading {path} runs pickled code from the file. "
                    "If you trust it, pass --allow-pickle (in Python, allow_pickle=True)."
                )
            return pkgutil.resolve_name(_LOAD_SB3_MODEL)(path)
        is_brain = suffix == ".json" and not path.with_name(WEIGHTS).exists()
        return pkgutil.resolve_name(_LOAD_BRAIN if is_brain else _LOAD_CHECKPOINT)(path)


@dataclass(frozen=True)
class ImportedAgent(AgentSpec):
    """`module:attribute`: an agent, or a class or function that makes one without arguments.

    Attributes:
        from_script: What a name in `__main__` refers to. Another process has another `__main__`.
    """

    module: str
    from_script: dict[str, object] = field(compare=False)

    @classmethod
    def of(cls, name: str) -> "ImportedAgent":
        module, _, attribute = name.partition(":")
        script = vars(sys.modules["__main__"]) if module == "__main__" else {}
        outermost = attribute.partition(".")[0]
        from_script = {outermost: script[outermost]} if outermost in script else {}
        return cls(name, module, from_script)

    def files(self) -> list[Path]:
        return [Path(self.module.replace(".", "/") + ".py")]

    def _load(self, *_: object) -> Any:
        vars(sys.modules["__main__"]).update(self.from_script)
        if "" not in sys.path:  # A console script doesn't look in the working folder by itself.
            sys.path.append("")
        with self._running_users_code():
            return _instance(pkgutil.resolve_name(self.name))


@dataclass(frozen=True)
class SourceFile(AgentSpec):
    """A Python file that defines one agent. It is run afresh, from its own folder."""

    path: Path

    def files(self) -> list[Path]:
        return [self.path]

    def _load(self, *_: object) -> Any:
        with visiting(self.path.parent):
            with self._running_users_code():
                module = run_file(self.path)
            found = getattr(module, choose_agent(module, self.path))
            with self._running_users_code():
                return _instance(found)


@dataclass(frozen=True)
class BotCommand(AgentSpec):
    """`cmd:PROGRAM ARGS`.

    Attributes:
        paths: The words of the command that were files where it was given.
    """

    command: str
    paths: tuple[Path, ...]

    @classmethod
    def of(cls, name: str) -> "BotCommand":
        command = name.removeprefix("cmd:")
        try:
            paths = [Path(word) for word in shlex.split(command) if _exists(word)]
        except ValueError:  # The bot itself says what is wrong with its command.
            paths = []
        return cls(name, command, tuple(filter(Path.is_file, paths)))

    def files(self) -> list[Path]:
        return list(self.paths)

    def _load(self, *_: object) -> Any:
        for path in self.paths:  # Without one of them, the bot would only forfeit.
            if not path.exists():
                raise ValueError(
                    f"{self} needs {path}, which a worker can't find. "
                    "On a cluster, every node must have it at the same path."
                )
        return pkgutil.resolve_name(_START_BOT)(self.command)


def _instance(found: Any) -> Any:
    is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "act"))
    return found() if is_factory else found


def _suitable_ppo(rules: Rules, opponent: str | None) -> str:
    if not rules.sonar and not rules.reposition:
        return "ppo-classic"
    level = (opponent or "").lower()
    return f"ppo-{level}" if level in LEVELS else "ppo-league"


def _rules_of_network(agent: object) -> Rules | None:
    rules = getattr(getattr(agent, "network", None), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  (Path.exists raises on a name that is too long.)
