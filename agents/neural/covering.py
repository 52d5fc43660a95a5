"""A layer without weights that shares out the attacks of a search, so that no hideout is left out.

One ship hides, and one attack tries to find it. The seeker's best mix in that game is a fractional
cover of the open water, and the hider's is a fractional packing. A whole search that keeps to such
a cover, in a random order, comes to all hideouts about equally late. A cover ties distant cells to
each other, which a few learned layers can't do.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from salvo_gym.agents.neural.geometry import fixed
from salvo_gym.agents.neural.network import IMPOSSIBLE, is_exporting
from salvo_gym.engine.rules import Rules

COVER_PLANES = 3
NO_SHIP = -1
# The hider weighs a hideout by its chance of being found, to minus this power.
_POWER = 10
# Nesterov's method, on the logits of the attacks. A step above 1.35 would diverge.
_STEP = 1.25
_MOMENTUM = 0.9
_TINY = 1e-6
_VECTOR_WIDTH = 16  # Floats, in the widest registers that processors have.
_CACHED_BYTES = 48 * 2**20  # Enough for a rollout on 10x10, so that its update solves nothing.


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
            is_due = lengths == torch.arange(len(self._covers), device=lengths.device)[:, None]
            solved = (self._solve(slice(None), closed) * is_due[:, None]).sum(0)
        else:
            solved = self._look_up(lengths, closed)
        destinations = self._covers.shape[1]
        planes = solved[destinations:].view(COVER_PLANES, self._rules.cells, -1)
        return Cover(solved[:destinations], planes)

    def _look_up(self, lengths: Tensor, closed: Tensor) -> Tensor:
        """Solve only what the cache lacks. Many positions share a chart, above all before pings."""
        size = self._covers.shape[1] + COVER_PLANES * self._rules.cells
        solved = np.zeros((len(lengths), size), np.float32)
        charts = np.packbits((closed > 0).T.cpu().numpy(), axis=1)
        for length in set(lengths.tolist()) - {NO_SHIP}:
            positions = np.flatnonzero((lengths == length).cpu())
            keys = [bytes([length]) + chart.tobytes() for chart in charts[positions]]
            known = {key: self._cache.get(key) for key in keys}
            missing = {
                key: at for key, at in zip(keys, positions, strict=True) if known[key] is None
            }
            if missing:
                new = self._solve_evenly(length, closed[:, list(missing.values())])
                fresh = dict(zip(missing, new, strict=True))
                known.update(fresh)
                self._cache.update(fresh)
            solved[positions] = [known[key] for key in keys]
        self._cache.keep_latest(_CACHED_BYTES // (size * solved.itemsize))
        return torch.from_numpy(solved).to(closed.device).T.contiguous()

    def _solve_evenly(self, length: int, closed: Tensor) -> NDArray[np.float32]:
        """A row for each column of `closed`, rounded in the same way whatever is solved beside it.

        Vector code rounds a batch's leftover columns differently. The cache would keep that, and
        an agent's moves would then depend on the games that it had played before.
        """
        count = closed.shape[1]
        padded = pad(closed, (0, -count % _VECTOR_WIDTH))
        solved = self._solve(slice(length, length + 1), padded)[0, :, :count]
        return solved.T.contiguous().cpu().numpy()

    def _solve(self, lengths: slice, closed: Tensor) -> Tensor:
        """Shape `(lengths, destinations + COVER_PLANES * cells, batch)`: a `Cover`, flattened."""
        covers = self._covers[lengths]
        down = self._down[lengths]
        across = self._across[lengths].flatten(0, 1)
        count = covers.shape[0]
        by_row = (count, self._rules.rows, -1)
        by_line = (*across.shape[:2], -1)
        is_open = (covers @ closed == 0) * covers.amax(2, keepdim=True)
        barred = IMPOSSIBLE * (1 - is_open)

        logits = closed.new_zeros(count, *closed.shape)
        ahead = logits  # Where the momentum leads.
        for _ in range(self._rounds):
            # The hider's soft best response to the seeker's mix.
            lines = down.bmm(ahead.softmax(1).view(by_row))
            found = across.bmm(lines.view(by_line)).view_as(is_open) + _TINY
            hider = barred.add(found.log(), alpha=-_POWER).softmax(1) * is_open
            # The seeker moves towards the attacks that find this hider most often.
            lines = across.mT.bmm(hider.view(by_line)).view(*down.shape[:2], -1)
            finds = down.mT.bmm(lines).view_as(ahead) + _TINY
            previous = logits
            logits = ahead.add(finds.log(), alpha=_STEP / _POWER)
            ahead = previous.lerp(logits, 1 + _MOMENTUM)

        odds = hider * is_open.sum(1, keepdim=True)
        shares = _over_largest(logits.softmax(1))
        planes = [2 * shares, (shares + 0.01).log() / 2, (_over_largest(finds) + 0.01).log()]
        return torch.cat([(odds + 0.03).log(), *planes], 1)


def _over_largest(values: Tensor) -> Tensor:
    return values / values.amax(1, keepdim=True)


def _near(rules: Rules, side: int, size: int) -> Tensor:
    """For each start of a span of that size along one axis, the attacks that reach it."""
    reach = 1 if rules.sonar else 0
    offsets = torch.arange(side) - torch.arange(side)[:, None]
    return ((-reach <= offsets) & (offsets < size + reach)).float()
