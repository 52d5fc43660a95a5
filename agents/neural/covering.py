"""A layer without weights that shares out the attacks of a search, so that no hideout is left out.

One ship hides, and one attack tries to find it. The seeker's best mix in that game is a fractional
cover of the open water, and the hider's is a fractional packing. A whole search that keeps to such
a cover, in a random order, comes to all hideouts about equally late. A cover ties distant cells to
each other, which a few learned layers can't do.
"""

from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.geometry import fixed
from salvo_gym.agents.neural.network import is_exporting
from salvo_gym.engine.rules import Rules

COVER_PLANES = 3
NO_SHIP = -1
# The hider weighs a hideout by its chance of being found, to minus this power.
_POWER = 10
_SCALE = 0.003  # Keeps that power of every chance from `_TINY` to 1 within a float32.
# Nesterov's method, on the logits of the attacks. A step above 1.35 would diverge.
_STEP = 1.25
_MOMENTUM = 0.9
_TINY = 1e-6
_BLOCK = 32
_CACHED_BYTES = 96 * 2**20  # Enough for a rollout on 10x10, so that its update solves nothing.


class Cover(NamedTuple):
    """Logs are floored and scaled, to serve as inputs."""

    hideouts: Tensor  # (destinations, batch): the log of the hider's odds, which is 0 if even.
    # (COVER_PLANES, cells, batch): an attack's share, its log, and the log of its chance to find.
    planes: Tensor


class _Cache(dict[bytes, NDArray[np.float32]]):
    """The latest covers, flattened, by their problems. A copy of a network starts with none."""

    def __reduce__(self) -> tuple[type["_Cache"], tuple[()]]:
        return _Cache, ()

    def keep_latest(self, count: int) -> None:
        for key in list(islice(self, max(len(self) - count, 0))):
            self.pop(key, None)


class Covering(nn.Module):
    """The attacks are pings if the rules have sonar, and otherwise shots.

    `covers` is `(lengths, destinations, cells)`, and 1 where a ship lies.
    """

    def __init__(self, rules: Rules, covers: Tensor, rounds: int) -> None:
        super().__init__()
        self._rules = rules
        self._rounds = rounds
        self._covers = fixed(covers)
        self._cache = _Cache()
        # The attacks that find a ship form a rectangle, so rows and columns are summed in turn.
        down = []
        across = []
        for length in sorted(set(rules.fleet)):
            # A horizontal ship is 1 by its length, and a vertical one is its length by 1.
            down.append(torch.cat([_near(rules, rules.rows, size) for size in (1, length)]))
            across.append(torch.stack([_near(rules, rules.cols, size) for size in (length, 1)]))
        self._down = fixed(torch.stack(down))  # (lengths, 2 * rows, rows)
        # (lengths, 2 * rows, cols, cols)
        self._across = fixed(torch.stack(across).repeat_interleave(rules.rows, 1))

    @torch.no_grad()
    def forward(self, lengths: Tensor, closed: Tensor) -> Cover:
        """Solve each position's game.

        Args:
            lengths: `(batch,)`: the ship's index among the lengths. `NO_SHIP` gives all zeros.
            closed: `(cells, batch)`: above 0 for the cells that the ship can't use.
        """
        if is_exporting():  # A graph can't choose its work, so it solves every length at once.
            every_length = torch.arange(len(self._covers), device=lengths.device)
            by_length = self._solve(every_length, closed.expand(len(self._covers), -1, -1))
            solved = (by_length * (lengths == every_length[:, None, None])).sum(0)
        else:
            solved = self._look_up(lengths, closed)
        destinations = self._covers.shape[1]
        planes = solved[destinations:].view(COVER_PLANES, self._rules.cells, -1)
        return Cover(solved[:destinations], planes)

    def _look_up(self, lengths: Tensor, closed: Tensor) -> Tensor:
        """Solve only what the cache lacks. Many positions share a chart, above all before pings."""
        problems = torch.cat([lengths[:, None], (closed > 0).T], 1).to("cpu", torch.int8).numpy()
        positions = np.flatnonzero(problems[:, 0] != NO_SHIP)
        keys = [problems[position].tobytes() for position in positions]
        known = {key: self._cache.get(key) for key in keys}
        missing = [key for key, cover in known.items() if cover is None]
        if missing:
            fresh = self._solve_in_blocks(missing)
            known.update(fresh)
            self._cache.update(fresh)

        size = self._covers.shape[1] + COVER_PLANES * self._rules.cells
        solved = np.zeros((len(problems), size), np.float32)
        if keys:
            solved[positions] = [known[key] for key in keys]
        self._cache.keep_latest(_CACHED_BYTES // (size * solved.itemsize))
        return torch.from_numpy(solved).to(closed.device).T.contiguous()

    @torch.inference_mode()
    def _solve_in_blocks(self, keys: list[bytes]) -> dict[bytes, NDArray[np.float32]]:
        """A key is a byte for the ship's length, and a byte for each cell.

        A block has one length and a fixed width, so a cover is rounded in the same way whatever is
        solved beside it. Otherwise an agent's moves would depend on its earlier games.
        """
        padded = []
        for _, group in groupby(sorted(keys), key=itemgetter(0)):
            alike = list(group)
            padded += alike + alike[-1:] * (-len(alike) % _BLOCK)
        problems = torch.frombuffer(bytearray().join(padded), dtype=torch.int8)
        blocks = problems.view(-1, _BLOCK, 1 + self._rules.cells).to(self._covers.device)
        closed = blocks[:, :, 1:].mT.float().contiguous()
        solved = self._solve(blocks[:, 0, 0].long(), closed).mT.flatten(0, 1).cpu().numpy()
        return {key: cover.copy() for key, cover in zip(padded, solved, strict=True)}

    def _solve(self, lengths: Tensor, closed: Tensor) -> Tensor:
        """From `(blocks,)` and `(blocks, cells, width)` to covers, flat in the middle axis."""
        covers = self._covers[lengths]
        down = self._down[lengths]
        across = self._across[lengths].flatten(0, 1)
        count = covers.shape[0]
        by_row = (count, self._rules.rows, -1)
        by_line = (*across.shape[:2], -1)
        by_start_row = (*down.shape[:2], -1)
        across_back = across.mT
        down_back = down.mT
        is_open = (covers @ closed == 0) * covers.amax(2, keepdim=True)
        scales = _SCALE * is_open

        logits = torch.zeros_like(closed)
        ahead = logits  # Where the momentum leads.
        for _ in range(self._rounds):
            # The hider's soft best response to the seeker's mix.
            lines = down.bmm(ahead.softmax(1).view(by_row))
            found = across.bmm(lines.view(by_line)).view_as(is_open).add_(_TINY)
            weights = _tenth_power(scales / found)
            total = weights.sum(1, keepdim=True).clamp_(min=1e-30)
            # The seeker moves towards the attacks that find this hider most often.
            lines = across_back.bmm(weights.view(by_line)).view(by_start_row)
            finds = down_back.bmm(lines).view_as(ahead).div_(total).add_(_TINY)
            previous = logits
            logits = ahead.add(finds.log(), alpha=_STEP / _POWER)
            ahead = previous.lerp(logits, 1 + _MOMENTUM)

        odds = weights / total * is_open.sum(1, keepdim=True)
        shares = _over_largest(logits.softmax(1))
        planes = [2 * shares, (shares + 0.01).log() / 2, (_over_largest(finds) + 0.01).log()]
        return torch.cat([(odds + 0.03).log(), *planes], 1)


def _tenth_power(values: Tensor) -> Tensor:
    """Four products take half the time of a logarithm and a softmax."""
    squares = values * values
    fourths = squares * squares
    return (fourths * fourths).mul_(squares)


def _over_largest(values: Tensor) -> Tensor:
    return values / values.amax(1, keepdim=True)


def _near(rules: Rules, side: int, size: int) -> Tensor:
    """For each start of a span of that size along one axis, the attacks that reach it."""
    reach = 1 if rules.sonar else 0
    offsets = torch.arange(side) - torch.arange(side)[:, None]
    return ((-reach <= offsets) & (offsets < size + reach)).float()
