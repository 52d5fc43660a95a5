"""A layer without weights that shares out the looks of a search, so that no hideout is left out.

One ship hides, and one look tries to find it. The seeker's best mix in that game is a fractional
cover of the open water, and the hider's is a fractional packing. A whole search that keeps to such
a cover, in a random order, comes to all hideouts about equally late. A cover ties distant cells to
each other, which a few learned layers can't do.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from salvo_gym.agents.neural.geometry import fixed
from salvo_gym.agents.neural.network import IMPOSSIBLE, is_exporting
from salvo_gym.engine.rules import Rules

LOOK_PLANES = 3
# The hider weighs a hideout by its chance of being found, to minus this power.
_POWER = 10
# Nesterov's method, on the logits of the looks. A step above 1.35 would diverge.
_STEP, _MOMENTUM = 1.25, 0.9
_TINY = 1e-6


class Cover(NamedTuple):
    """Logs are floored and scaled, to serve as inputs."""

    hideouts: Tensor  # (destinations, batch): the log of the hider's odds, which is 0 if even.
    looks: Tensor  # (LOOK_PLANES, cells, batch): its share, that share's log, and its finds' log.


class Covering(nn.Module):
    """A look is a ping if the rules have sonar, and otherwise a shot.

    `covers` is `(lengths, destinations, cells)`, and 1 where a ship lies.
    """

    def __init__(self, rules: Rules, covers: Tensor, rounds: int) -> None:
        super().__init__()
        self._rules, self._covers, self._rounds = rules, fixed(covers), rounds
        # The looks that find a ship form a rectangle, so rows and columns are summed in turn.
        sizes = [(1, length, 1) for length in sorted(set(rules.fleet))]
        down = [[_near(rules, rules.rows, size) for size in each[:2]] for each in sizes]
        across = [[_near(rules, rules.cols, size) for size in each[1:]] for each in sizes]
        self._down = fixed(torch.stack([torch.cat(each) for each in down]))
        self._across = fixed(
            torch.stack([torch.stack(each) for each in across]).repeat_interleave(rules.rows, 1)
        )

    @torch.no_grad()
    def forward(self, lengths: Tensor, closed: Tensor) -> Cover:
        """For each position: the ship's index among the lengths, and the cells that it can't use.

        With the index -1, a position's cover is all zeros.
        """
        hideouts = closed.new_zeros(self._covers.shape[1], closed.shape[1])
        looks = closed.new_zeros(LOOK_PLANES, *closed.shape)
        for length, covers in enumerate(self._covers):
            is_due = lengths == length
            if is_exporting() or is_due.any():
                # An exported graph can't reshape an empty batch.
                columns = slice(None) if is_exporting() else is_due.nonzero()[:, 0]
                is_open = (covers @ closed[:, columns] == 0) * covers.amax(1, keepdim=True)
                for whole, part in zip(
                    (hideouts, looks), self._solve(length, is_open), strict=True
                ):
                    whole[..., columns] += part * is_due[columns]
        return Cover(hideouts, looks)

    def _solve(self, length: int, is_open: Tensor) -> Cover:
        rows, cols, batch = self._rules.rows, self._rules.cols, is_open.shape[1]
        down, across, barred = self._down[length], self._across[length], IMPOSSIBLE * (1 - is_open)
        logits = ahead = is_open.new_zeros(rows * cols, batch)
        for _ in range(self._rounds):
            lines = down @ ahead.softmax(0).view(rows, -1)
            chances = across.bmm(lines.view(2 * rows, cols, -1)).flatten(0, 1) + _TINY
            hider = barred.add(chances.log(), alpha=-_POWER).softmax(0) * is_open
            lines = across.mT.bmm(hider.view(2 * rows, cols, -1))
            found = (down.T @ lines.flatten(1)).view(rows * cols, -1) + _TINY
            logits, before = ahead.add(found.log(), alpha=_STEP / _POWER), logits
            ahead = before.lerp(logits, 1 + _MOMENTUM)
        shares, found = (x / x.amax(0) for x in (logits.softmax(0), found))
        looks = torch.stack([2 * shares, (shares + 0.01).log() / 2, (found + 0.01).log()])
        return Cover((hider * is_open.sum(0) + 0.03).log(), looks)


def _near(rules: Rules, side: int, size: int) -> Tensor:
    """For each start of a span of that size along one axis, the looks that reach it."""
    reach, offsets = bool(rules.sonar), torch.arange(side) - torch.arange(side)[:, None]
    return ((-int(reach) <= offsets) & (offsets < size + reach)).float()
