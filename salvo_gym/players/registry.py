"""Agents by name. Names resolve through strings, so that torch loads only when it is needed."""

import os
import pkgutil
import re
import sys
import warnings
from pathlib import Path
from typing import Any

from salvo_gym.engine.errors import unknown
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, call_hook
from salvo_gym.players.scripted.agent import SalvoAI, ScriptedAgent
from salvo_gym.players.scripted.style import BASELINES, LEVELS

PPO_NAMES = ("ppo-easy", "ppo-medium", "ppo-hard", "ppo-league", "ppo-classic")
# The weights that release 0.1 shipped under those names.
RELEASED_PPO_NAMES = (
    "ppo-easy-v0",
    "ppo-medium-v0",
    "ppo-hard-v0",
    "ppo-league-v0",
    "ppo-classic-v0",
)
_CLASSES = {
    "posterior": "salvo_gym.agents.posterior:PosteriorAgent",
    "adaptive": "salvo_gym.agents.adaptive:AdaptiveAgent",
    "maximin": "salvo_gym.agents.maximin:MaximinAgent",
}
AGENT_NAMES = (*BASELINES, *LEVELS, *PPO_NAMES, *RELEASED_PPO_NAMES, "ppo", *_CLASSES)

_LOAD_CHECKPOINT = "salvo_gym.agents.neural.checkpoint:load_agent"
_LOAD_SHIPPED = "salvo_gym.agents.neural.checkpoint:load_shipped"
_LOAD_BRAIN = "salvo_gym.agents.brain:load_brain"
_LOAD_SB3_MODEL = "salvo_gym.agents.sb3_model:load_model"
_START_BOT = "salvo_gym.agents.external:ExternalBot"

_SIGNS_OF_WEIGHTS = ("agent.json", "best/agent.json")
_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def make_agent(
    agent: str | os.PathLike[str] | Agent,
    rules: str | Rules = "salvo",
    *,
    opponent: str | None = None,
    allow_pickle: bool = False,
) -> Agent:
    """An agent that can play `rules`, or a `ValueError` that says why not.

    Args:
        agent: A name, a path to a checkpoint or a brain, `module:attribute`, `cmd:PROGRAM ARGS`,
            or an agent, which passes through.
        rules: The rules that it will play.
        opponent: The name of its opponent, from which `"ppo"` chooses a network.
        allow_pickle: Whether to load a Stable-Baselines3 `.zip`, which runs code from the file.
    """
    rules = Rules.of(rules)
    found: Any = agent
    if isinstance(agent, os.PathLike):
        found = _load(os.fspath(agent), allow_pickle)
    elif isinstance(agent, str):
        found = _find(agent, rules, opponent, allow_pickle)
    if isinstance(found, type) or not callable(getattr(found, "act", None)):
        raise ValueError(f"{agent!r} is not an agent: it needs to be an object with act(view).")
    call_hook(found, "check_rules", rules)
    return found  # type: ignore[no-any-return]


def _find(given: str, rules: Rules, opponent: str | None, allow_pickle: bool) -> Any:
    name = given.lower()
    if name in AGENT_NAMES and any(Path(given, inside).exists() for inside in _SIGNS_OF_WEIGHTS):
        warnings.warn(f"{given} is the shipped agent. For your folder, say ./{given}", stacklevel=3)
    if name == "ppo":
        name = _suitable_ppo(rules, opponent)
    if name in BASELINES:
        return ScriptedAgent(BASELINES[name])
    if name in LEVELS:
        return SalvoAI(name)
    if name in PPO_NAMES or name in RELEASED_PPO_NAMES:
        return pkgutil.resolve_name(_LOAD_SHIPPED)(name)
    if name in _CLASSES:
        return pkgutil.resolve_name(_CLASSES[name])()
    if given.startswith("cmd:"):
        return pkgutil.resolve_name(_START_BOT)(given.removeprefix("cmd:"))
    if _IMPORT_PATH.fullmatch(given) and not _exists(given):
        return _import(given)
    if _exists(given) or Path(given).suffix or len(Path(given).parts) > 1:
        return _load(given, allow_pickle)
    raise unknown("agent", given, AGENT_NAMES)


def _suitable_ppo(rules: Rules, opponent: str | None) -> str:
    if not rules.sonar and not rules.reposition:
        return "ppo-classic"
    level = (opponent or "").lower()
    return f"ppo-{level}" if level in LEVELS else "ppo-league"


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110  (Path.exists raises on a name that is too long.)


def _load(given: str, allow_pickle: bool) -> Any:
    if not _exists(given):
        raise ValueError(f"There is no file or folder {given!r} to load an agent from.")
    path = Path(given)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        if not allow_pickle:
            raise ValueError(
                f"Loading {path} runs pickled code from the file. "
                "If you trust it, pass --allow-pickle (in Python, allow_pickle=True)."
            )
        return pkgutil.resolve_name(_LOAD_SB3_MODEL)(path)
    is_brain = suffix == ".json" and not path.with_name("weights.safetensors").exists()
    return pkgutil.resolve_name(_LOAD_BRAIN if is_brain else _LOAD_CHECKPOINT)(path)


def _import(target: str) -> Any:
    """An agent, or a class or function that makes one without arguments."""
    if "" not in sys.path:  # A console script doesn't look in the working folder by itself.
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"Can't import the agent {target!r}: {error}.") from error
    is_factory = isinstance(found, type) or (callable(found) and not hasattr(found, "act"))
    try:
        return found() if is_factory else found
    except TypeError as error:
        raise ValueError(f"Can't make an agent by calling {target}(): {error}.") from error
