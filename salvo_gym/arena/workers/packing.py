"""Pickling for another process, whose `__main__` is not the user's script or notebook."""

import io
import multiprocessing.spawn
import pickle
import sys
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(cache(print))


def pack(value: object) -> bytes:
    """What `__main__` defines goes by value, with the globals that it uses.

    If those can't be pickled it goes by name, and the other process imports the script.
    """
    file = io.BytesIO()
    try:
        Packer(file).dump(value)
    except Exception as error:
        if script := _script():
            with suppress(Exception):
                return pickle.dumps(_FromScript(script, pickle.dumps(value)))
        raise ValueError(
            f"Can't send the work to another process ({error}). Name an agent as module:attribute."
        ) from error
    return file.getvalue()


def check_not_importing_script() -> None:
    """A script that starts processes as it is imported would do so again in each, without end."""
    if _FromScript.is_importing:
        raise ValueError('A script that starts processes needs `if __name__ == "__main__":`.')


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> object:
        # cloudpickle sends a function under `functools.cache` by name, wherever it is defined.
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ == "__main__":
            return lru_cache(**value.cache_parameters()), (value.__wrapped__,)
        return super().reducer_override(value)


class _FromScript:
    """Unpickles as its payload does, once the script is imported as `multiprocessing` does it."""

    is_importing = False

    def __init__(self, script: dict[str, object], payload: bytes) -> None:
        self._arguments = script, payload

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return self._load, self._arguments

    @classmethod
    def _load(cls, script: dict[str, object], payload: bytes) -> object:
        cls.is_importing = True
        try:
            multiprocessing.spawn.prepare(script)
        finally:
            cls.is_importing = False
        return pickle.loads(payload)


def _script() -> dict[str, object] | None:
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return {"sys_argv": sys.argv, "init_main_from_name": spec.name}
    if path := getattr(main, "__file__", None):
        return {"sys_argv": sys.argv, "init_main_from_path": path}
    return None
