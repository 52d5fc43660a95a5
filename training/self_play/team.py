"""The workers of one self-play run, as one of them sees the rest.

Worker 0 is the leader, which logs, validates and saves. Every worker must make the same calls in
the same order. A worker that is alone makes no exchange at all.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.distributed import ProcessGroup

Item = TypeVar("Item")


class WorkerLostError(ChildProcessError):
    """Another worker of the run has ended, or can't be reached."""


class Team:
    """Sums and copies across the workers, through `torch.distributed`.

    Attributes:
        followers_cpu_seconds: What the workers other than the leader have reported so far.
    """

    def __init__(
        self, group: ProcessGroup | None = None, processes: ExitStack | None = None
    ) -> None:
        self._group = group
        self._processes = processes or ExitStack()
        self.rank = 0 if group is None else group.rank()
        self.size = 1 if group is None else group.size()
        self.followers_cpu_seconds = 0.0

    def close(self) -> None:
        """Leave the team, which ends the run for every other worker too."""
        self._processes.close()
        self._group = None

    def share_of(self, count: int) -> int:
        """How many of that many things are this worker's."""
        return len(range(self.rank, count, self.size))

    def own_part(self, items: Sequence[Item]) -> list[Item]:
        return list(items[self.rank :: self.size])

    def sum(self, values: Tensor) -> Tensor:
        """Replace a tensor on the processor by the sum of all the workers', and return it."""
        if self._group is None:
            return values
        exchange = self._group.allreduce([values])
        while not exchange.is_completed():  # One long wait would be deaf to Ctrl-C.
            with suppress(RuntimeError):
                exchange.wait(timedelta(seconds=1))
        try:
            exchange.wait()
        except RuntimeError as error:
            raise WorkerLostError(
                "A worker of this run has stopped. Repeat the command with --resume to go on."
            ) from error
        return values

    def mean(self, values: Tensor) -> float:
        """Of all the workers' values together."""
        total, count = self.sum(torch.tensor([float(values.sum()), len(values)])).tolist()
        return float(total / max(count, 1))

    def total(self, count: int) -> int:
        return int(self.sum(torch.tensor([count])))

    def from_leader(self, *numbers: float) -> list[float]:
        values = torch.tensor(numbers, dtype=torch.float64)
        return self.sum(values if self.rank == 0 else values.zero_()).tolist()

    @torch.no_grad()
    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        if self.size == 1:
            return
        own = list(tensors)
        parts = [tensor if self.rank == 0 else torch.zeros_like(tensor) for tensor in own]
        for tensor, leaders in zip(own, self._sum_each(parts), strict=True):
            tensor.copy_(leaders)

    def count_cpu_seconds(self, own_seconds: float) -> None:
        followers_seconds = torch.tensor([0.0 if self.rank == 0 else own_seconds])
        self.followers_cpu_seconds += float(self.sum(followers_seconds))

    @torch.no_grad()
    def average_gradients(self, weights: Sequence[nn.Parameter], rows: int) -> None:
        """From each worker's mean over its own `rows` to the mean over everyone's.

        A weight that nobody's loss reached keeps `None`, so that the optimiser leaves it alone.
        """
        if self.size == 1:
            return
        counts = torch.tensor([rows, *(weight.grad is not None for weight in weights)])
        totals = [
            torch.zeros_like(weight) if weight.grad is None else rows * weight.grad
            for weight in weights
        ]
        counts, *totals = self._sum_each([counts, *totals])
        all_rows, *users = counts.tolist()
        for weight, total, is_used in zip(weights, totals, users, strict=True):
            weight.grad = total.to(weight.device) / all_rows if is_used else None

    def _sum_each(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """In one message of float32, since a message costs far more than its bytes."""
        flat = torch.cat([tensor.flatten().to("cpu", torch.float32) for tensor in tensors])
        sums = self.sum(flat).split_with_sizes([tensor.numel() for tensor in tensors])
        return [each.view_as(tensor) for each, tensor in zip(sums, tensors, strict=True)]
