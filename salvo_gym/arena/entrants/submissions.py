"""A tournament's list of agents, in which a folder stands for every file in it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from salvo_gym.arena.entrants.entrant import named
from salvo_gym.players.registry import AgentSource, SourceFile, StoredAgent, parse_agent
from salvo_gym.text import printable

_SUFFIXES = (".py", ".json", ".zip")


def with_submissions(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
) -> tuple[dict[str, AgentSource], set[str]]:
    """Every agent by name, and the names of the submissions: Python files, and folders' entries."""
    entries: list[tuple[str, str, AgentSource, bool]] = []  # A name, and one to use if it's taken.
    for label, source in named(agents, fewest=1).items():
        spec = parse_agent(source)
        if isinstance(spec, StoredAgent) and spec.is_plain_folder:
            prefix = "" if label == spec.name else f"{label}/"
            for path in _listing(spec.path):
                name = prefix + (path.name if path.is_dir() else path.stem)
                entries.append((printable(name), printable(str(path)), path, True))
        else:
            entries.append((label, label, source, isinstance(spec, SourceFile)))
    uses = Counter(name for name, *_ in entries)
    sources, submissions = {}, set()
    for name, long_name, source, is_submission in entries:
        if (name := name if uses[name] == 1 else long_name) in sources:
            raise ValueError(f"The agent {name!r} is named twice.")
        sources[name] = source
        if is_submission:
            submissions.add(name)
    return sources, submissions


def is_agent_file(path: Path) -> bool:
    """Whether it is of a kind that can hold an agent."""
    if path.is_dir():
        return not StoredAgent(str(path)).is_plain_folder
    return path.is_file() and path.suffix.lower() in _SUFFIXES


def _listing(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    if not any(map(is_agent_file, paths)):
        raise ValueError(f"{folder} holds no agent: no Python file, brain, model or checkpoint.")
    return paths
