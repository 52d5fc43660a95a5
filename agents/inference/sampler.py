"""Solves a scenario: grows all its particles one piece at a time, thinning them if they don't fit.

Thinning is stratified and reweights the survivors, so that totals stay unbiased. If it is never
needed, the result is a complete enumeration.
"""

import numpy as np

from salvo_gym.agents.inference.particle import Particle, add_fitting, clear, next_steps, place
from salvo_gym.agents.inference.scenario import Scenario, set_out_pieces
from salvo_gym.agents.inference.weights import fraction, normalise
from salvo_gym.engine.kernels.geometry import nothing
from salvo_gym.engine.kernels.keys import fork
from salvo_gym.engine.kernels.state import Key, Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import count
from salvo_gym.engine.native.jit import jit

_ZERO = np.int64(0)  # A kernel that is given a literal 0 is compiled apart.


@jit
def grow_particles(
    layout: Layout,
    scenario: Scenario,
    particles: Items[Particle],
    spare: Items[Particle],
    room: int,
    key: Key,
) -> tuple[int, float, bool]:
    """Fill `particles`, whose weights will sum to 1. Rounding can let `room + 1` of them through.

    Return their number, the log of the prior odds of all that fit the evidence, and whether the
    list is complete.
    """
    log_mass = set_out_pieces(layout, scenario)
    if log_mass == -np.inf:
        return 0, log_mass, True

    # The two lists take turns as parents and children, and the last children land in `particles`.
    levels = count(scenario.pieces_before | scenario.pieces_after)
    parents, children = (spare, particles) if levels % 2 else (particles, spare)
    clear(layout, scenario, parents[0])
    size = 1
    is_exact = True
    for level in range(levels):
        offspring = 0
        mass = 0.0
        for index in range(size):
            found = next_steps(layout, scenario, parents[index])
            offspring += found
            mass += parents[index].weight * _weight_of_fitting(scenario, found)
        stratum = 0.0  # The weight for which one child is kept. At 0, all are.
        if offspring > room:
            stratum = mass / room
            is_exact = False
        size = _extend(layout, scenario, parents, size, stratum, fork(key, level), children)
        if size == 0:
            return 0, -np.inf, is_exact
        log_mass += np.log(normalise(children, int(_ZERO), size, 1.0))
        parents, children = children, parents
    return size, log_mass, is_exact


@jit
def spread(
    layout: Layout, scenario: Scenario, particle: Particle, piece: int, chances: Items[float]
) -> None:
    """Share a particle's weight among all the placements that a piece could take, given the others.

    This (Rao-Blackwellisation) lets a few hundred particles do the work of many thousands.
    """
    found = add_fitting(layout, scenario, particle, piece, nothing(layout), int(_ZERO))
    share = particle.weight / _weight_of_fitting(scenario, found)
    for step in range(found):
        candidate = scenario.candidates[scenario.fitting[step]]
        chances[candidate.placement] += share * candidate.weight


@jit
def _extend(
    layout: Layout,
    scenario: Scenario,
    parents: Items[Particle],
    size: int,
    stratum: float,
    key: Key,
    children: Items[Particle],
) -> int:
    """Fill `children` with the parents' extensions by one piece, and return their number.

    A child that weighs `stratum` or more is always kept. The weights of the others are laid end to
    end and cut into strata, and the child at a random point of each stratum is kept.
    """
    kept = 0
    strata = 0  # Those whose point has been passed.
    passed = 0.0  # The weight of the light children so far.
    point = stratum * fraction(fork(key, strata))
    for index in range(size):
        parent = parents[index]
        for step in range(next_steps(layout, scenario, parent)):
            candidate = scenario.candidates[scenario.fitting[step]]
            weight = parent.weight * candidate.weight
            stands_for = 1.0
            if weight < stratum:
                passed += weight
                if passed <= point:
                    continue
                stands_for = 0.0
                while passed > point:
                    stands_for += stratum / weight
                    strata += 1
                    point = stratum * (strata + fraction(fork(key, strata)))
            children[kept] = parent
            child = children[kept]
            kept += 1
            place(scenario, child, candidate)
            child.weight *= stands_for
            child.stands_for *= stands_for
    return kept


@jit
def _weight_of_fitting(scenario: Scenario, found: int) -> float:
    total = 0.0
    for step in range(found):
        total += scenario.candidates[scenario.fitting[step]].weight
    return total
