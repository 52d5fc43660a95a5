"""Reading a class's folder: whose each entry is, and which of its files holds the agent.

No student's code is run to find that out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from salvo_gym.arena.entrants.entrant import named
from salvo_gym.players.agent_files import advice_on, is_python
from salvo_gym.players.registry import AgentSource, SourceFile, StoredAgent, parse_agent
from salvo_gym.text import printable

# A method `act`, or a line that sets `agent`, perhaps after a byte-order mark.
_DEFINES_AGENT = re.compile(
    rb"\bdef\s+act(_batch)?\s*\(|^(\xef\xbb\xbf)?agent\s*[=:]", re.MULTILINE
)
# A folder with one of these is a virtual environment, a tool's cache, or a tournament's results.
_SIGNS_OF_GENERATED_FOLDER = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "tournament.json")
# File managers and running agents leave these behind.
_GENERATED_FILES = (".DS_Store", "Thumbs.db", ".lock", ".log")


@dataclass(frozen=True)
class Submission:
    """What one author handed in.

    Attributes:
        path: The file or the folder.
        file: Where in that its agent is, or `None` if there is a `problem`.
    """

    path: Path
    file: Path | None
    problem: str = ""

    @classmethod
    def at(cls, path: Path) -> "Submission":
        files = list(_files_of(path))
        candidates = _python_candidates(files) or list(filter(_is_stored_agent, files))
        if len(candidates) == 1:
            return cls(path, candidates[0])
        if candidates:
            names = ", ".join(str(file.relative_to(path)) for file in candidates)
            problem = f"It has several files that may be the agent: {names}. Call one agent.py."
        elif advice := next(filter(None, map(advice_on, files)), None):
            problem = advice
        else:
            verb = "holds" if path.is_dir() else "is"
            problem = f"It {verb} no Python file, brain, model or checkpoint."
        return cls(path, None, printable(problem))

    @property
    def has_python(self) -> bool:
        return bool(self.file and is_python(self.file))


Entry: TypeAlias = AgentSource | Submission


class _NamedEntry(NamedTuple):
    name: str
    long_name: str  # For when another entry has the same name.
    entry: Entry


def with_submissions(agents: Sequence[AgentSource] | Mapping[str, AgentSource]) -> dict[str, Entry]:
    """Every agent by name. A class's folder stands for a submission from each of its entries."""
    found: list[_NamedEntry] = []
    for label, source in named(agents, fewest=1).items():
        found += _entries_of(label, source)

    uses = Counter(each.name for each in found)
    entries: dict[str, Entry] = {}
    for each in found:
        name = each.name if uses[each.name] == 1 else each.long_name
        if name in entries:
            raise ValueError(f"The agent {name!r} is named twice.")
        entries[name] = each.entry
    return entries


def other_agents(entries: Mapping[str, Entry]) -> list[AgentSource]:
    """Those that aren't submissions. Only their networks have a say in the default rules."""
    return [entry for entry in entries.values() if not isinstance(entry, Submission)]


def is_generated(path: Path) -> bool:
    """Whether a tool made this file or folder, so that it is no part of anybody's work."""
    if not path.is_dir():
        return path.name.endswith(_GENERATED_FILES)
    if path.name.startswith(".") or path.name == "__pycache__":
        return True
    has_sign = any((path / sign).exists() for sign in _SIGNS_OF_GENERATED_FOLDER)
    return has_sign and not _holds_agent_file(path)  # As a project does after `python -m venv .`


def _entries_of(label: str, source: AgentSource) -> list[_NamedEntry]:
    spec = parse_agent(source)
    path = Path(spec.name)
    is_labelled = label != spec.name
    if isinstance(spec, SourceFile):
        return [_NamedEntry(label, label, Submission(path, path))]
    if not isinstance(spec, StoredAgent) or not _is_folder_to_search(path):
        return [_NamedEntry(label, label, source)]
    if _is_one_students(path):
        name = label if is_labelled else printable(path.resolve().name)
        return [_NamedEntry(name, label, Submission.at(path))]
    return _entries_of_class(path, prefix=f"{label}/" if is_labelled else "")


def _entries_of_class(folder: Path, prefix: str) -> list[_NamedEntry]:
    submissions = list(map(Submission.at, _listing(folder)))
    if not any(each.file for each in submissions):
        advice = "".join(f"\n  {each.path.name}: {each.problem}" for each in submissions[:10])
        raise ValueError(
            f"{folder} holds no agent: no Python file, brain, model or checkpoint.{advice}"
        )
    authors = {_short_name(each.path) for each in submissions if each.has_python}
    entries = []
    for each in submissions:
        name = _short_name(each.path)
        if name in authors and not each.has_python:
            name = each.path.name  # alice.py keeps the name alice when alice.npy lies beside it.
        entries.append(_NamedEntry(printable(prefix + name), printable(str(each.path)), each))
    return entries


def _short_name(path: Path) -> str:
    return path.name if path.is_dir() else path.stem.removesuffix(".py")


def _is_one_students(folder: Path) -> bool:
    """Whether its only agent is in agent.py, or in a file named as the folder is."""
    scripts = [path for path in _listing(folder) if is_python(path)]
    names = ("agent", folder.resolve().name.lower())
    own = [path for path in scripts if path.stem.lower() in names]
    others = [path for path in _files_of(folder) if path not in own]
    return len(own) == 1 and not any(map(_defines_agent, others))


def _listing(folder: Path) -> list[Path]:
    """Its entries, without helpers and whatever is hidden or generated."""
    visible = [path for path in folder.iterdir() if not path.name.startswith((".", "_"))]
    return sorted(path for path in visible if not is_generated(path))


def _files_of(path: Path) -> Iterator[Path]:
    """A folder's files at any depth. A file or a checkpoint's folder stands for itself."""
    if _is_folder_to_search(path):
        for entry in _listing(path):
            yield from _files_of(entry)
    else:
        yield path


def _is_folder_to_search(path: Path) -> bool:
    """Any folder but a checkpoint's. Weights beside an agent's Python file are only its data."""
    spec = StoredAgent(str(path))
    return spec.is_plain_folder or (spec.exists and path.is_dir() and _holds_agent_file(path))


def _holds_agent_file(folder: Path) -> bool:
    return any(_is_agent_py(path) or _defines_agent(path) for path in folder.iterdir())


def _python_candidates(files: list[Path]) -> list[Path]:
    """The outermost of: those called agent.py, or else those that define an agent, or else all."""
    candidates = (
        list(filter(_is_agent_py, files))
        or list(filter(_defines_agent, files))
        or list(filter(is_python, files))
    )
    depth = min((len(file.parts) for file in candidates), default=0)
    return [file for file in candidates if len(file.parts) == depth]


def _is_agent_py(path: Path) -> bool:
    return is_python(path) and path.stem.lower() == "agent"


def _defines_agent(path: Path) -> bool:
    return is_python(path) and bool(_DEFINES_AGENT.search(path.read_bytes()))


def _is_stored_agent(path: Path) -> bool:
    if path.is_dir():
        return True
    return path.is_file() and path.suffix.lower() in (".json", ".zip") and not advice_on(path)
