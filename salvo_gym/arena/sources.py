"""What can be told of an agent from the way in which it is given: its name, files and rules."""

import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent
from salvo_gym.players.registry import AGENT_NAMES
from salvo_gym.players.scripted.agent import SalvoAI

AgentSource: TypeAlias = str | os.PathLike[str] | Agent

# Spelled out here, since the modules that write them load torch.
WEIGHTS, DESCRIPTION = "weights.safetensors", "agent.json"
RUN_CONFIG, RUN_LOG = "run.json", "progress.csv"
_CHECKPOINT_FILES = (WEIGHTS, DESCRIPTION)
_RUN_FILES = (RUN_CONFIG, RUN_LOG, "state.safetensors")


def name_of(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    return source.level if type(source) is SalvoAI else type(source).__name__


def path_of(source: object) -> Path | None:
    """The file or folder that `source` names, if it names one."""
    if not isinstance(source, str | os.PathLike):
        return None
    is_shipped = isinstance(source, str) and source.lower() in AGENT_NAMES
    # `Path.exists` raises on a name that is too long.
    return Path(source) if os.path.exists(source) and not is_shipped else None  # noqa: PTH110


def run_folder(path: Path) -> Path:
    """The run, whether it is given by its own folder or by one of its checkpoints."""
    return path.parent if path.name in ("best", "latest") else path


def files_of(*sources: object) -> list[Path]:
    """The user's files that these agents, or other inputs, are read from."""
    found: list[Path | None] = []
    for source in sources:
        if folder := _checkpoint_folder(source):
            run = run_folder(folder)
            checkpoints = (folder, run / "best", run / "latest")
            found += [part / name for part in checkpoints for name in _CHECKPOINT_FILES]
            found += [run / name for name in _RUN_FILES]
        elif path := path_of(source):
            found.append(path)
        elif isinstance(source, str) and source.startswith("cmd:"):
            with suppress(ValueError):  # The bot itself says what is wrong with its command.
                found += [path_of(Path(word)) for word in shlex.split(source.removeprefix("cmd:"))]
        elif isinstance(source, str) and ":" in source:
            found.append(path_of(Path(source.partition(":")[0].replace(".", "/") + ".py")))
    return [path for path in found if path and path.is_file()]


def default_rules(sources: Iterable[AgentSource | None], *, solo: bool = False) -> Rules:
    """The rules for agents that were given none: those that their networks were trained for."""
    trained_for = set(filter(None, map(_own_rules, sources)))
    if len(trained_for) > 1:
        raise ValueError("These agents were trained for different rules. Choose some with --rules.")
    return trained_for.pop() if trained_for else Rules.of("classic" if solo else "salvo")


def _own_rules(source: AgentSource | None) -> Rules | None:
    if folder := _checkpoint_folder(source):
        from salvo_gym.agents.neural.checkpoint import load_agent  # It loads torch.

        source = load_agent(folder)
    rules = getattr(getattr(source, "network", None), "rules", None)
    return rules if isinstance(rules, Rules) else None


def _checkpoint_folder(source: object) -> Path | None:
    path = path_of(source)
    if path is None or path.is_dir():
        return path
    is_part = path.name in _CHECKPOINT_FILES and path.with_name(WEIGHTS).exists()
    return path.parent if is_part else None
