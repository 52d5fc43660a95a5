"""Solves a scenario: grows all its particles one piece at a time, thinning them if they don't fit.

Thinning is stratified and reweights the survivors, so that totals stay unbiased. If it is never
needed, the result is a complete enumeration.
"""

import numpy as np

from salvo_gym.agents.posterior.particle import Particle, add_fitting, clear, next_steps, place
from salvo_gym.agents.posterior.scenario import Candidate, Scenario, list_candidates
from salvo_gym.engine.kernels.geometry import nothing
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.state import Key, Layout
from salvo_gym.engine.native.arrays import Array, Items
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import item, items

_RESOLUTION = 1 << 30


@entry
def solve(
    layouts: Array[Layout],
    scenarios: Array[Scenario],
    odds: Array[float],
    candidate_room: Array[Candidate],
    step_room: Array[int],
    particles: Array[Particle],
    chances: Array[float],
    key: Key,
) -> tuple[int, float, bool]:
    """Fill `particles[0]`, whose weights will sum to 1, and `chances[piece, placement]`.

    `particles[1]` and the rooms are scratch space. Return the number of particles, the log of the
    prior odds of all that fit the evidence, and whether the list is complete.
    """
    layout, scenario = item(layouts, 0), item(scenarios, 0)
    candidates, steps = items(candidate_room, 0), items(step_room, 0)
    log_mass = list_candidates(layout, scenario, odds, candidates)
    if log_mass == -np.inf:
        return 0, log_mass, True

    # The two rows take turns as parents and children, so that the last children land in row 0.
    row = scenario.piece_count % 2
    clear(layout, scenario, items(particles, row)[0])
    size, is_exact = 1, True
    room = particles.shape[1] - 1  # Rounding can let one more through.
    for level in range(scenario.piece_count):
        parents, children = items(particles, row), items(particles, 1 - row)
        offspring, mass = _tally_steps(layout, scenario, candidates, parents, size, steps)
        stratum = mass / room if offspring > room else 0.0
        is_exact &= offspring <= room
        size = _grow(
            layout, scenario, candidates, parents, size, steps, stratum, fork(key, level), children
        )
        if size == 0:
            return 0, -np.inf, is_exact
        log_mass += np.log(_normalise(children, size))
        row = 1 - row

    for index in range(size):
        particle = items(particles, 0)[index]
        for piece in range(scenario.piece_count):
            if is_exact:
                chances[piece, particle.placements[piece]] += particle.weight
            else:
                _spread(layout, scenario, candidates, particle, piece, steps, items(chances, piece))
    return size, log_mass, is_exact


@jit
def _tally_steps(
    layout: Layout,
    scenario: Scenario,
    candidates: Items[Candidate],
    parents: Items[Particle],
    size: int,
    steps: Items[int],
) -> tuple[int, float]:
    """How many children the particles have, and their total weight."""
    offspring, mass = 0, 0.0
    for index in range(size):
        found = next_steps(layout, scenario, candidates, parents[index], steps)
        offspring += found
        mass += parents[index].weight * _weight_of(candidates, steps, found)
    return offspring, mass


@jit
def _grow(
    layout: Layout,
    scenario: Scenario,
    candidates: Items[Candidate],
    parents: Items[Particle],
    size: int,
    steps: Items[int],
    stratum: float,
    key: Key,
    children: Items[Particle],
) -> int:
    """Keep each child that weighs `stratum` or more, and one from each `stratum` of the rest."""
    kept = drawn = 0
    passed, mark = 0.0, stratum * _fraction(fork(key, drawn))
    for index in range(size):
        parent = parents[index]
        for step in range(next_steps(layout, scenario, candidates, parent, steps)):
            candidate = candidates[steps[step]]
            weight = parent.weight * candidate.weight
            stands_for = 1.0
            if weight < stratum:
                passed += weight
                if passed <= mark:
                    continue
                stands_for = 0.0
                while passed > mark:
                    stands_for, drawn = stands_for + stratum / weight, drawn + 1
                    mark = stratum * (drawn + _fraction(fork(key, drawn)))
            children[kept] = parent
            child, kept = children[kept], kept + 1
            place(scenario, child, candidate)
            child.weight *= stands_for
            child.stands_for *= stands_for
    return kept


@jit
def _normalise(particles: Items[Particle], size: int) -> float:
    total = 0.0
    for index in range(size):
        total += particles[index].weight
    for index in range(size):
        particles[index].weight /= total
    return total


@jit
def _spread(
    layout: Layout,
    scenario: Scenario,
    candidates: Items[Candidate],
    particle: Particle,
    piece: int,
    steps: Items[int],
    chances: Items[float],
) -> None:
    """Share a particle's weight among all the places that a piece could take, given the others.

    This (Rao-Blackwellisation) lets a few hundred particles do the work of many thousands.
    """
    none = int(np.int64(0))  # A literal 0 would be compiled apart.
    found = add_fitting(layout, scenario, candidates, particle, piece, nothing(layout), steps, none)
    share = particle.weight / _weight_of(candidates, steps, found)
    for step in range(found):
        candidate = candidates[steps[step]]
        chances[candidate.placement] += share * candidate.weight


@jit
def _weight_of(candidates: Items[Candidate], steps: Items[int], found: int) -> float:
    total = 0.0
    for step in range(found):
        total += candidates[steps[step]].weight
    return total


@jit
def _fraction(key: Key) -> float:
    return (below(key, _RESOLUTION) + 0.5) / _RESOLUTION
