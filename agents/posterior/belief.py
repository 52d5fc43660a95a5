"""The posterior over the enemy's fleet: every scenario solved, and weighed against the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.evidence import read_events
from salvo_gym.agents.inference.particle import Particle
from salvo_gym.agents.inference.sampler import grow_particles, spread
from salvo_gym.agents.inference.scenario import (
    FREELY,
    PriorOdds,
    Scenario,
    list_candidates,
    new_uncleared,
)
from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.engine.kernels.keys import Keys
from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.state import NOBODY, Key, Layout
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View

# A sample can die out among tight clues. It is then drawn again, this many times as large.
_RETRIES = (1, 8, 64)
_MIN_SAMPLES = 32
_STANDARD_SHIP_CELLS = 500  # The standard game's ships times its cells.


@dataclass(frozen=True, eq=False)
class Prior:
    """What is assumed of the enemy. By default every legal history is as likely as any other.

    Attributes:
        spacings: Pairs of a spacing and the odds of each fleet that keeps it. They add up.
        openings: Odds for each ship's first placement.
        hideouts: Odds for each ship's destination.
        urgency: How much likelier a ship is to move at one hit from sinking than unharmed.
    """

    spacings: tuple[tuple[int, float], ...] = ((FREELY, 1.0),)
    openings: Reals | None = None
    hideouts: Reals | None = None
    urgency: float = 1.0


@dataclass(frozen=True)
class Effort:
    """The work spent on each scenario.

    Attributes:
        samples: The particles drawn when there are too many to list.
        listed: About the most particles that are listed in full.
        patience: A sample that died out isn't drawn again if that would take more work than this:
            the product of its particles, the ships that may have moved, all ships, and the cells.
    """

    samples: int
    listed: int
    patience: float = np.inf

    def scaled_to(self, rules: Rules) -> "Effort":
        """About the same work where there are more ships or cells than in the standard game."""
        share = min(1.0, _STANDARD_SHIP_CELLS / (len(rules.fleet) * rules.cells))
        samples = max(int(self.samples * share), _MIN_SAMPLES)
        return replace(self, samples=samples, listed=int(self.listed * share))


@dataclass(frozen=True, eq=False)
class _Solution:
    """The particles for one guess at which ship moved, and at the fleet's spacing."""

    mover: int
    particles: NDArray[np.void]
    chances: Reals  # By piece and placement.
    log_mass: float
    is_exact: bool


class Belief:
    """Where the enemy's ships may be. Arrays of chances are indexed by ship and placement.

    Attributes:
        is_exact: Whether `fleets` holds every particle that fits.
        log_mass: The log of the total prior odds of those particles.
        chances: Where the ships lie now.
    """

    def __init__(self, rules: Rules, solutions: list[_Solution]) -> None:
        self.rules = rules
        self.is_exact = all(solution.is_exact for solution in solutions)
        self.log_mass = float(np.logaddexp.reduce([solution.log_mass for solution in solutions]))
        self._parts = [(np.exp(part.log_mass - self.log_mass), part) for part in solutions]
        self._ships = len(rules.fleet)
        self.chances: Reals = np.add.reduce(
            [share * part.chances[: self._ships] for share, part in self._parts]
        )

    @cached_property
    def heat(self) -> Reals:
        """The chance of a ship in each cell, fired at or not."""
        return footprints_of(self.rules).sum_over(self.chances)

    @cached_property
    def fleets(self) -> NDArray[np.int16]:
        """Each particle's placements now. Those that differ only in their past repeat a fleet."""
        return np.concatenate(
            [part.particles["placements"][:, : self._ships] for _, part in self._parts]
        )

    @cached_property
    def pasts(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each particle's opening fleet, and the action of its reposition, or -1 for none."""
        fleets = []
        repositions = []
        for _, part in self._parts:
            pieces = part.particles["placements"].astype(np.int64)
            if part.mover == NOBODY:
                repositions.append(np.full(len(pieces), NOBODY))
            else:
                repositions.append(self.rules.actions.place(part.mover, pieces[:, part.mover]))
                pieces[:, part.mover] = pieces[:, self._ships]  # The last piece is where it was.
            fleets.append(pieces[:, : self._ships])
        return np.concatenate(fleets), np.concatenate(repositions)

    @cached_property
    def weights(self) -> Reals:
        """Each particle's chance."""
        return np.concatenate([share * part.particles["weight"] for share, part in self._parts])

    def history(self) -> tuple[Reals, Reals]:
        """The chances of where each ship first lay, and that it moved to each placement."""
        left = np.zeros_like(self.chances)
        reached = np.zeros_like(self.chances)
        for share, part in self._parts:
            if part.mover != NOBODY:
                left[part.mover] += share * part.chances[self._ships]
                reached[part.mover] += share * part.chances[part.mover]
        stayed = np.maximum(self.chances - reached, 0)
        return stayed + left, reached


def infer(view: View, prior: Prior, effort: Effort, seed: int) -> Belief | None:
    """The posterior, or `None` if no particle was found that fits both the view and the prior."""
    scenario = _scenario_of(view, prior)
    movers = range(len(view.rules.fleet)) if view.enemy_waters.has_moved else [NOBODY]
    for factor in _RETRIES:
        enlarged = Effort(effort.samples * factor, effort.listed)
        work = enlarged.samples * len(movers) * len(view.rules.fleet) * view.rules.cells
        if factor > 1 and work > effort.patience:
            break
        solutions = []
        for mover in movers:
            for spacing, fleet_odds in prior.spacings:
                scenario["mover"] = mover
                scenario["spacing"] = spacing
                solution = _solve_within(view.rules, scenario, enlarged, seed)
                solutions.append(replace(solution, log_mass=solution.log_mass + np.log(fleet_odds)))
        if any(len(solution.particles) for solution in solutions):
            return Belief(view.rules, solutions)
        if all(solution.is_exact for solution in solutions):
            break
    return None


def _scenario_of(view: View, prior: Prior) -> NDArray[np.void]:
    """The evidence, and the table of the placements that it allows."""
    rules = view.rules
    odds = new_structs(PriorOdds, rules, 1)
    for name, given in (("openings", prior.openings), ("hideouts", prior.hideouts)):
        weights = odds[name]["weights"][0, : len(rules.fleet), : 2 * rules.cells]
        weights[:] = 1.0 if given is None else given
    odds["urgency"] = prior.urgency
    scenario = new_uncleared(Scenario, rules)
    scenario["evidence"] = read_events(view)
    _list_candidates(layout_of(rules), scenario, odds)
    return scenario


def _solve_within(rules: Rules, scenario: NDArray[np.void], effort: Effort, seed: int) -> _Solution:
    """A sample, unless that shows the particles to be few enough to list."""
    solution = _solve(rules, scenario, effort.samples, seed)
    if solution.is_exact:
        return solution
    estimated_count = solution.particles["stands_for"].sum()
    if not 0 < estimated_count <= effort.listed:
        return solution
    # The count is an estimate, and some partial particles are dead ends, so this leaves spare room.
    return _solve(rules, scenario, max(2 * effort.listed, effort.samples), seed)


def _solve(rules: Rules, scenario: NDArray[np.void], room: int, seed: int) -> _Solution:
    particles = new_structs(Particle, rules, 2, room + 1)  # The second row is scratch space.
    chances = np.zeros((len(rules.fleet) + 1, 2 * rules.cells))  # (pieces, placements)
    key: Keys = np.uint64(seed)
    size, log_mass, is_exact = _sample(layout_of(rules), scenario, particles, chances, key)
    return _Solution(int(scenario["mover"][0]), particles[0, :size], chances, log_mass, is_exact)


@entry
def _list_candidates(
    layouts: Array[Layout], scenarios: Array[Scenario], odds: Array[PriorOdds]
) -> None:
    by_length = False
    list_candidates(item(layouts, 0), item(scenarios, 0), item(odds, 0), by_length)


@entry
def _sample(
    layouts: Array[Layout],
    scenarios: Array[Scenario],
    rows: Array[Particle],
    chances: Array[float],
    key: Key,
) -> tuple[int, float, bool]:
    """As `grow_particles`, into `rows[0]`. It also fills `chances[piece, placement]`."""
    layout = item(layouts, 0)
    scenario = item(scenarios, 0)
    particles = items(rows, 0)
    spare = items(rows, 1)
    room = rows.shape[1] - 1
    size, log_mass, is_exact = grow_particles(layout, scenario, particles, spare, room, key)
    pieces = layout.ships if scenario.mover == NOBODY else layout.ships + 1
    for index in range(size):
        particle = particles[index]
        for piece in range(pieces):
            if is_exact:
                chances[piece, particle.placements[piece]] += particle.weight
            else:
                spread(layout, scenario, particle, piece, items(chances, piece))
    return size, log_mass, is_exact
