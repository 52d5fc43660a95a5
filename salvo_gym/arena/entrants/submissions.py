"""A tournament's list of agents, in which a class's folder stands for every entry in it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from salvo_gym.arena.entrants.entrant import named
from salvo_gym.players.agent_files import (
    advice_on,
    agent_files_among,
    defines_agent,
    is_python,
    may_hold_data,
)
from salvo_gym.players.registry import AgentSource, SourceFile, StoredAgent, parse_agent
from salvo_gym.text import printable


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
        files = _files_in(path) if _is_plain_folder(path) else [path]
        candidates = agent_files_among(files) or list(filter(_is_stored_agent, files))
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


def with_submissions(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
) -> dict[str, AgentSource | Submission]:
    """Every agent by name. Python files and the entries of plain folders are submissions."""
    # Each has a name, and a longer one to use if that is taken.
    entries: list[tuple[str, str, AgentSource | Submission]] = []
    for label, source in named(agents, fewest=1).items():
        spec = parse_agent(source)
        path = Path(spec.name)
        is_labelled = label != spec.name
        if isinstance(spec, SourceFile):
            entries.append((label, label, Submission(path, path)))
        elif not isinstance(spec, StoredAgent) or not spec.is_plain_folder:
            entries.append((label, label, source))
        elif _is_one_authors(path):
            name = label if is_labelled else printable(path.resolve().name)
            entries.append((name, label, Submission.at(path)))
        else:
            prefix = f"{label}/" if is_labelled else ""
            for name, each in _submissions_in(path):
                entries.append((printable(prefix + name), printable(str(each.path)), each))

    uses = Counter(name for name, _, _ in entries)
    by_name: dict[str, AgentSource | Submission] = {}
    for short_name, long_name, entry in entries:
        name = short_name if uses[short_name] == 1 else long_name
        if name in by_name:
            raise ValueError(f"The agent {name!r} is named twice.")
        by_name[name] = entry
    return by_name


def _submissions_in(folder: Path) -> list[tuple[str, Submission]]:
    submissions = list(map(Submission.at, _listing(folder)))
    if not any(each.file for each in submissions):
        advice = "".join(f"\n  {each.path.name}: {each.problem}" for each in submissions[:10])
        raise ValueError(
            f"{folder} holds no agent: no Python file, brain, model or checkpoint.{advice}"
        )
    # alice.py and the folder alice keep that name when alice.npy or alice.zip lies beside them.
    authors = {_short_name(each.path) for each in submissions if each.has_python}
    return [
        (each.path.name, each)
        if _short_name(each.path) in authors and not each.has_python
        else (_short_name(each.path), each)
        for each in submissions
    ]


def _short_name(path: Path) -> str:
    return path.name if path.is_dir() else path.stem.removesuffix(".py")


def _is_one_authors(folder: Path) -> bool:
    """Whether its only agent is in agent.py, or in a file named as the folder is."""
    scripts = [path for path in _listing(folder) if is_python(path)]
    names = ("agent", folder.resolve().name.lower())
    own = [path for path in scripts if path.stem.lower() in names]
    others = [path for path in _files_in(folder) if path not in own]
    return len(own) == 1 and not any(map(defines_agent, others))


def _listing(folder: Path) -> list[Path]:
    """Its entries, without helpers, hidden files, virtual environments and tournaments' results."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    return [path for path in paths if not path.is_dir() or may_hold_data(path)]


def _files_in(folder: Path) -> list[Path]:
    """Its files at any depth. A checkpoint's folder counts as one."""
    return [
        file
        for path in _listing(folder)
        for file in (_files_in(path) if _is_plain_folder(path) else [path])
    ]


def _is_plain_folder(path: Path) -> bool:
    return StoredAgent(str(path)).is_plain_folder


def _is_stored_agent(path: Path) -> bool:
    if path.is_dir():
        return True
    return path.is_file() and path.suffix.lower() in (".json", ".zip") and not advice_on(path)
