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
        is_due = lengths == torch.arange(len(self._covers), device=lengths.device)[:, None]
        if is_exporting():  # A graph can't choose its work, so it solves every length at once.
            hideouts, looks = self._solve(slice(None), closed)
            return Cover((hideouts * is_due[:, None]).sum(0), (looks * is_due[:, None]).sum(1))
        hideouts = closed.new_zeros(self._covers.shape[1], closed.shape[1])
        looks = closed.new_zeros(LOOK_PLANES, *closed.shape)
        for length, flags in enumerate(is_due):
            if len(columns := flags.nonzero()[:, 0]):
                part = self._solve(slice(length, length + 1), closed[:, columns])
                hideouts[:, columns], looks[:, :, columns] = part[0][0], part[1][:, 0]
        return Cover(hideouts, looks)

    def _solve(self, lengths: slice, closed: Tensor) -> tuple[Tensor, Tensor]:
        """The parts of a `Cover`, with an axis for the lengths before the last two."""
        covers, down = self._covers[lengths], self._down[lengths]
        across, count = self._across[lengths].flatten(0, 1), covers.shape[0]
        is_open = (covers @ closed == 0) * covers.amax(2, keepdim=True)
        barred, by_line = IMPOSSIBLE * (1 - is_open), (*across.shape[:2], -1)
        logits = ahead = closed.new_zeros(count, *closed.shape)
        for _ in range(self._rounds):
            lines = down.bmm(ahead.softmax(1).view(count, self._rules.rows, -1))
            chances = across.bmm(lines.view(by_line)).view_as(is_open) + _TINY
            hider = barred.add(chances.log(), alpha=-_POWER).softmax(1) * is_open
            lines = across.mT.bmm(hider.view(by_line)).view(*down.shape[:2], -1)
            found = down.mT.bmm(lines).view_as(ahead) + _TINY
            logits, before = ahead.add(found.log(), alpha=_STEP / _POWER), logits
            ahead = before.lerp(logits, 1 + _MOMENTUM)
        shares, found = (x / x.amax(1, keepdim=True) for x in (logits.softmax(1), found))
        looks = torch.stack([2 * shares, (shares + 0.01).log() / 2, (found + 0.01).log()])
        return (hider * is_open.sum(1, keepdim=True) + 0.03).log(), looks


def _near(rules: Rules, side: int, size: int) -> Tensor:
    """For each start of a span of that size along one axis, the looks that reach it."""
    reach, offsets = bool(rules.sonar), torch.arange(side) - torch.arange(side)[:, None]
    return ((-int(reach) <= offsets) & (offsets < size + reach)).float()
