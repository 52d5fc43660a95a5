"""What the arena's files share: a checked shape, and a place that is free to write to."""

import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], document: Any) -> Model:
    """`document` as a `model`, or a one-line `ValueError` that names the key at fault."""
    try:
        return model.model_validate(document, strict=True)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        raise ValueError(f"{key!r:.80} is wrong: {fault['msg']}.") from error


def check_writable(path: Path, *, overwrite: bool) -> None:
    """Refuse to replace anything but a file, or, unless asked, a file with something in it."""
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"Can't write {path}: {folder} is not a folder that can be written to.")
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"Can't write {path}: it exists, and is not a file.")
    if path.stat().st_size and not overwrite:
        raise ValueError(f"{path} exists. Choose another name, or pass --overwrite to replace it.")
