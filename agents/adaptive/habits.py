"""What can be learnt of where an opponent puts its ships.

Each habit is a mixture of theories, weighted by how well they foretold the games so far. It stays
out of play until it has foretold them clearly better than assuming nothing.
"""

from collections import deque

import numpy as np

from salvo_gym.agents.inference.scenario import FREELY, SPACINGS
from salvo_gym.agents.posterior.belief import Effort, Prior, infer
from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View

# Theories are judged on this many of the latest games.
MEMORY = 100
# The log-likelihood by which a mixture must beat the plain theory to be used.
PROOF = 6.0
# A spacing under this share isn't worth solving for, and no placement's odds fall below it.
NEGLIGIBLE = 0.02
# Each game fades the counts of placements by these factors: a recent and a lasting favourite.
FADES = np.array([0.5, 0.98])
# Cell counts start from this many ships seen and expected, and fade like the lasting favourite.
PSEUDOCOUNT = 2.0

_EFFORT = Effort(samples=1000, listed=1000)
_FITTING_STEPS = 60


class SpacingHabit:
    """Whether the opponent's ships touch."""

    def __init__(self, rules: Rules) -> None:
        self._effort = _EFFORT.scaled_to(rules)
        opening = Game(rules).view(0)
        spacings = SPACINGS if rules.touching else [FREELY]
        beliefs = {s: infer(opening, Prior(((s, 1.0),)), self._effort, 0) for s in spacings}
        self._openings = {spacing: belief for spacing, belief in beliefs.items() if belief}
        self._ratios: deque[Reals] = deque(maxlen=MEMORY)
        self._shares = _plain(len(self._openings))

    @property
    def spacings(self) -> tuple[tuple[int, float], ...]:
        """As `Prior.spacings`."""
        free = self._openings[FREELY].log_mass
        return tuple(
            (spacing, share * np.exp(free - opening.log_mass))
            for share, (spacing, opening) in zip(self._shares, self._openings.items(), strict=True)
            if share > NEGLIGIBLE
        )

    @property
    def opening_chances(self) -> Reals:
        """Where this habit alone would put each ship."""
        return np.tensordot(self._shares, [b.chances for b in self._openings.values()], axes=1)

    def observe(self, view: View) -> None:
        log_likelihoods = np.full(len(self._openings), -np.inf)
        for index, (spacing, opening) in enumerate(self._openings.items()):
            if belief := infer(view, Prior(((spacing, 1.0),)), self._effort, view.seed):
                log_likelihoods[index] = belief.log_mass - opening.log_mass
        if np.isfinite(log_likelihoods[0]):
            self._ratios.append(np.exp(log_likelihoods - log_likelihoods[0]))
            self._shares = _fit_mixture(np.array(self._ratios), np.ones(len(self._ratios)))


class PlacementHabit:
    """Which cells and placements the opponent favours, at the start or when it dodges.

    Attributes:
        odds: By ship and placement, or `None` while no habit is proven.
    """

    def __init__(self, rules: Rules) -> None:
        self.odds: Reals | None = None
        self._footprints = footprints_of(rules)
        self._seen, self._expected = np.zeros(rules.cells), np.zeros(rules.cells)
        self._favourites = np.zeros((len(FADES), *self._footprints.on_board.shape))
        self._ratios: deque[Reals] = deque(maxlen=MEMORY)
        self._counts: deque[Reals] = deque(maxlen=MEMORY)

    def observe(self, chances: Reals, baseline: Reals) -> None:
        """Learn from where the ships turned out to be, given where chance would have put them.

        A ship's `chances` sum to less than 1 if it may not have been placed, as in a dodge.
        """
        counts, baseline = chances.sum(axis=1), _rows_to_one(baseline)
        self._ratios.append((self._theories(baseline) * _rows_to_one(chances)).sum(axis=2).T)
        self._counts.append(counts)

        self._favourites = FADES[:, None, None] * self._favourites + chances
        self._seen = FADES[-1] * self._seen + self._footprints.sum_over(chances)
        expected = self._footprints.sum_over(baseline * counts[:, None])
        self._expected = FADES[-1] * self._expected + expected

        shares = _fit_mixture(np.concatenate(self._ratios), np.concatenate(self._counts))
        self.odds = None
        if shares[0] < 1:
            even = _rows_to_one(self._footprints.on_board.astype(np.float64))
            self.odds = np.tensordot(shares, self._theories(even), axes=1) + NEGLIGIBLE

    def _theories(self, baseline: Reals) -> Reals:
        """Each theory's odds, scaled to average 1 for each ship. The first is the plain one."""
        cell_odds = (self._seen + PSEUDOCOUNT) / (self._expected + PSEUDOCOUNT)
        by_cells = np.exp(self._footprints.sum_under(np.log(cell_odds)))
        odds = np.array([np.ones_like(by_cells), by_cells**0.5, by_cells, *self._favourites])
        means = (odds * baseline).sum(axis=2, keepdims=True)
        return np.asarray(np.divide(odds, means, out=np.ones_like(odds), where=means > 1e-9))


def _fit_mixture(ratios: Reals, counts: Reals) -> Reals:
    """The theories' shares, by expectation-maximisation.

    `ratios[observation, theory]` is a likelihood relative to that of theory 0, the plain one.
    """
    ratios, counts = ratios[counts > 0], counts[counts > 0]
    theories = ratios.shape[1]
    shares = np.full(theories, 1 / theories)
    for _ in range(_FITTING_STEPS):
        credit = shares * ((counts / (ratios @ shares)) @ ratios)
        credit[0] += 1  # One imagined observation on the side of doubt.
        shares = credit / credit.sum()
    return shares if counts @ np.log(ratios @ shares) > PROOF else _plain(theories)


def _plain(theories: int) -> Reals:
    return np.eye(1, theories).ravel()


def _rows_to_one(values: Reals) -> Reals:
    totals = values.sum(axis=1, keepdims=True)
    return np.asarray(values / np.where(totals > 0, totals, 1))
