"""Agents in Python files: running a file from its own folder, and finding its agent."""

import ast
import importlib.util
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

import cloudpickle

# The packages of the agents that play by themselves, unlike wrappers such as `SB3Agent`.
_SHIPPED = re.compile(
    r"salvo_gym\.(players\.scripted|solver|agents\.(neural|posterior|adaptive|maximin))"
)
_ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and os.path.isfile(path)  # noqa: PTH113  (A long name raises.)


def advice_on(path: Path) -> str | None:
    """What to do with a file that students often hand in, and that can't play as it is."""
    name = path.name.lower()
    if name.endswith(".ipynb"):
        return f"{path.name} is a notebook. Export it as a Python file that defines the agent."
    if re.search(r"\.py\.\w+$", name) and not name.endswith(".py"):
        return f"{path.name} doesn't end in .py. Rename it to {path.stem}."
    if name.endswith(_ARCHIVES) and not _is_sb3_model(path):
        return f"{path.name} is an archive. Unpack it into a folder, and use that."
    return None


def _is_sb3_model(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "data" in archive.namelist()
    return path.suffix.lower() == ".zip"  # Loading a damaged one says what is wrong with it.


def run_file(path: Path) -> ModuleType:
    """Import a file afresh, as an ordinary module."""
    name = path.stem.replace(".", "_")  # With a dot, pickle would look for a package.
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name += "_"  # A file called random.py must not replace the library.
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    cloudpickle.register_pickle_by_value(module)  # A worker couldn't import it by that name.
    exec(loader.source_to_code(path.read_bytes(), path), vars(module))
    return module


def move_into(folder: Path) -> None:
    """Work from a folder for good, as `python FILE` does when it is typed there."""
    os.chdir(folder)
    sys.path.insert(0, str(folder))


@contextmanager
def visiting(folder: Path) -> Iterator[None]:
    """Work from a folder for a while, and leave nothing of it in the caller's imports."""
    if sys.path[0] == str(folder) and folder.samefile("."):
        yield
        return
    earlier_modules = set(sys.modules)
    earlier_path = sys.path.copy()
    try:
        with chdir(folder):
            move_into(folder)
            yield
    finally:
        helpers = [name for name in set(sys.modules) - earlier_modules if _is_helper(name, folder)]
        sys.path[:] = earlier_path
        for name in helpers:
            del sys.modules[name]


def _is_helper(name: str, folder: Path) -> bool:
    """Whether a module came from the folder by `import`."""
    if name in cloudpickle.list_registry_pickle_by_value():
        return False
    spec = getattr(sys.modules[name], "__spec__", None)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(str(place).startswith(str(folder / name.partition(".")[0])) for place in places)


def choose_agent(module: ModuleType, path: Path) -> str:
    """The name of a file's agent: `agent`, or else its one class, or else its one object."""
    acting = {name: value for name, value in vars(module).items() if acts(value)}
    classes = {value: name for name, value in acting.items() if isinstance(value, type)}
    defined_here = [each for each in classes if each.__module__ == module.__name__]
    bases = {base for each in defined_here for base in each.__mro__[1:]}
    own_classes = [classes[each] for each in defined_here if each not in bases]
    # These may be the author's, or a teacher's baselines, so only a line `agent = ...` enters one.
    imported_classes = [
        name for each, name in classes.items() if each not in defined_here and not _is_salvos(each)
    ]

    if "agent" in acting and not _is_loop_variable("agent", path):
        likelier = own_classes or imported_classes
        if likelier and is_shipped(acting["agent"]):
            verb = "defines" if own_classes else "imports"
            raise ValueError(
                f"{path.name} {verb} {likelier[-1]}, but its variable agent holds one of "
                f"Salvo's own. Rename that variable, or write: agent = {likelier[-1]}"
            )
        return "agent"

    # An object of one of Salvo's classes is most likely an opponent from the author's own trials.
    own_objects = [
        name
        for name, value in acting.items()
        if not isinstance(value, type) and not _is_salvos(type(value))
    ]
    found = own_classes or own_objects
    if not found and imported_classes:
        raise ValueError(
            f"{path.name} defines no agent, and only imports {', '.join(imported_classes)}. "
            f"Choose one with a line such as: agent = {imported_classes[-1]}"
        )
    if not found:
        raise ValueError(f"{path.name} defines no agent: a class with a method act(self, view).")
    if len(found) > 1:
        raise ValueError(
            f"{path.name} defines several agents: {', '.join(found)}. "
            f"Choose one with a line such as: agent = {found[-1]}"
        )
    return found[0]


def acts(value: object) -> bool:
    return callable(getattr(value, "act", None))


def is_shipped(agent: object) -> bool:
    """Whether an agent, or a class of them, is one of Salvo's own."""
    kind = agent if isinstance(agent, type) else type(agent)
    return bool(_SHIPPED.match(kind.__module__))


def _is_salvos(kind: type) -> bool:
    return kind.__module__.startswith("salvo_gym.")


def _is_loop_variable(name: str, path: Path) -> bool:
    """Whether a loop, and not a line of its own, is the last in the file to set that variable."""
    for statement in reversed(ast.parse(path.read_bytes()).body):
        is_loop = isinstance(statement, ast.For | ast.While)
        if is_loop or isinstance(statement, ast.Assign | ast.AnnAssign):
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            if any(node.id == name and isinstance(node.ctx, ast.Store) for node in names):
                return is_loop
    return False
