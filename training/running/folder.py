"""A run's folder: its recipe, its logs, and the state from which it resumes."""

import json
import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from pydantic import Field

from salvo_gym import __version__
from salvo_gym.agents.neural.tensor_files import bytes_tensor, load_tensors, save_tensors
from salvo_gym.files import MEGABYTE, check_format, locked, read_json, write_csv, write_json
from salvo_gym.players.stored import BEST, LATEST, RUN_CONFIG, RUN_LOG, RUN_STATE
from salvo_gym.schema import Section, as_whole, validated
from salvo_gym.training.migrations import migrated_run
from salvo_gym.training.recipe import FORMAT as RECIPE_FORMAT
from salvo_gym.training.recipe import Recipe

FORMAT = 4

_LIBRARIES = (
    "gymnasium",
    "numba",
    "numpy",
    "pytorch_optimizer",
    "sb3_contrib",
    "stable_baselines3",
    "torch",
)


class Progress(Section):
    """How far a run has come. It is saved with the weights."""

    steps: int = Field(default=0, ge=0)
    games: int = Field(default=0, ge=0)
    cpu_seconds: float = 0.0
    best_score: float | None = None  # The highest on validation seeds.
    kept_score: float | None = None  # That of the weights in `best`.
    rows: list[dict[str, float]] = Field(default_factory=list)  # Of the log.


class RunFolder:
    """While it is open, no other process can train in it."""

    def __init__(self, path: Path, recipe: Recipe, *, resume: bool) -> None:
        check_folder(path, recipe, resume=resume)
        self.path = path
        self.best = path / BEST
        self.latest = path / LATEST
        self._recipe = recipe
        self._lock = locked(path, "training")

    def __enter__(self) -> "RunFolder":
        self._lock.__enter__()
        if not (self.path / RUN_CONFIG).exists():
            config = {"format": FORMAT, "recipe": self._recipe.model_dump(), "versions": versions()}
            write_json(self.path / RUN_CONFIG, config)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._lock.__exit__(None, None, None)

    def save(
        self, network: torch.nn.Module, optimizer: torch.optim.Optimizer | None, progress: Progress
    ) -> None:
        """All of the state goes into one file, so that a kill can't leave its parts at odds."""
        tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
        moments = optimizer.state if optimizer else {}
        for name, parameter in network.named_parameters():
            for moment, tensor in moments.get(parameter, {}).items():
                tensors[f"optimizer/{name}/{moment}"] = tensor
        tensors["progress"] = bytes_tensor(progress.model_dump_json().encode())
        save_tensors(self.path / RUN_STATE, tensors)
        write_csv(self.path / RUN_LOG, _as_table(progress.rows))

    def restore(
        self, network: torch.nn.Module, optimizer: torch.optim.Optimizer | None
    ) -> Progress:
        """Load the saved state, if there is one."""
        path = self.path / RUN_STATE
        if not path.exists():
            return Progress()
        tensors = load_tensors(path, "the run's state")
        try:
            network.load_state_dict(_under("network/", tensors))
            document = json.loads(tensors["progress"].numpy().tobytes())
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"{path} is not the state of the run in its folder.") from error
        if optimizer:
            state = {}  # An optimiser knows its parameters by their numbers.
            for number, (name, _) in enumerate(network.named_parameters()):
                moments = _under(f"optimizer/{name}/", tensors)
                if moments:
                    state[number] = moments
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return validated(Progress, document, f"The state {path}")


def check_folder(path: Path, recipe: Recipe, *, resume: bool) -> None:
    """Refuse a folder that holds anything, unless it is a run of `recipe` that is to resume."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file; a run needs a folder.")
    is_used = path.exists() and any(not entry.name.startswith(".") for entry in path.iterdir())
    if not is_used:
        return
    if not resume:
        raise ValueError(f"{path} is not empty. Pass --resume to continue there, or another --out.")
    if not (path / RUN_CONFIG).exists():
        raise ValueError(f"{path} holds no run to resume.")
    stored = _settings(stored_recipe(path))
    given = _settings(recipe)
    for key in stored | given:
        if stored.get(key) != given.get(key):
            raise ValueError(
                f"The run in {path} has another recipe: {key!r} differs. Resume it by its own, "
                f"with --resume --out {path} alone, or go on from its weights with --from {path} "
                "and another --out."
            )


def stored_recipe(path: Path) -> Recipe:
    config = read_json(path / RUN_CONFIG, "the run", MEGABYTE)
    check_format(config, FORMAT, str(path / RUN_CONFIG))
    source = f"The run {path / RUN_CONFIG}"
    if not isinstance(config.get("recipe"), dict):
        raise ValueError(f"{source} holds no recipe.")
    check_format(config["recipe"], RECIPE_FORMAT, source)
    return validated(Recipe, migrated_run(config, path), source)


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"salvo": __version__, "python": platform.python_version(), **libraries}


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What decides a run, by keys such as `ppo.steps`, however it was spelled."""
    settings: dict[str, Any] = {}
    for name, value in recipe.model_dump(exclude={"format", "options", "opponents"}).items():
        if isinstance(value, dict):
            settings |= {f"{name}.{key}": each for key, each in value.items()}
        else:
            settings[name] = value
    return settings | {
        "rules": recipe.game_rules,
        "start": _portable(recipe.start),
        "opponents": [(_portable(name), share) for name, share in recipe.opponents.items()],
    }


def _portable(name: str | None) -> object:
    """A run's `best` without the folders above that run, which depend on how `--out` was typed."""
    if name and Path(name).name == BEST:
        return Path(name).parent.name, BEST
    return name


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, Any]:
    """The tensors whose names begin with `prefix`, by the rest of their names."""
    return {
        key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)
    }


def _as_table(rows: list[dict[str, float]]) -> Iterator[Iterable[object]]:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    yield columns
    for row in rows:
        yield [as_whole(float(f"{row[name]:.12g}")) if name in row else None for name in columns]
