"""Training seeds the global random generators, which its caller's own code may be using too."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch


class GeneratorStates(NamedTuple):
    """The states of Python's, NumPy's and torch's global generators."""

    python: tuple[Any, ...]
    numpy: Any
    torch_cpu: torch.Tensor
    torch_cuda: list[torch.Tensor]  # One for each device, or none if CUDA isn't in use.

    @classmethod
    def now(cls) -> Self:
        uses_cuda = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
        cuda = torch.cuda.get_rng_state_all() if uses_cuda else []
        return cls(random.getstate(), np.random.get_state(), torch.get_rng_state(), cuda)

    def restore(self) -> None:
        random.setstate(self.python)
        np.random.set_state(self.numpy)
        torch.set_rng_state(self.torch_cpu)
        torch.cuda.set_rng_state_all(self.torch_cuda)


class CallersGenerators:
    """Keeps the caller's generators aside for the length of a `with` block."""

    def __enter__(self) -> Self:
        self._states = GeneratorStates.now()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._states.restore()

    @contextmanager
    def handed_back(self) -> Iterator[None]:
        """For a callback, whose draws come from the caller's streams and leave training's alone."""
        training = GeneratorStates.now()
        self._states.restore()
        try:
            yield
        finally:
            self._states = GeneratorStates.now()
            training.restore()
