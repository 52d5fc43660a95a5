"""Which ships account for the clues on a chart.

The ships that lie on no clue are taken to be independent of each other. That keeps the particles
few, and leaves a search that the solver can simulate quickly.
"""

from typing import Annotated

import numpy as np

from salvo_gym.agents.inference.evidence import BEFORE, clues_in
from salvo_gym.agents.inference.particle import UNSEEN, Particle
from salvo_gym.agents.inference.sampler import grow_particles
from salvo_gym.agents.inference.scenario import FREELY, Scenario, group_of, has_bit
from salvo_gym.agents.inference.weights import Real, add_to_cells
from salvo_gym.agents.maximin.search import SearchState
from salvo_gym.engine.kernels.geometry import nothing
from salvo_gym.engine.kernels.state import NOBODY, ChartState, Layout
from salvo_gym.engine.native.bitboards import count, first
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.rules import MAX_SIDE

# The most particles for each guess at which ship moved, and the most on a second try if none was
# completed. Set by hand, to bound a move's time.
PARTICLES = 256
MORE_PARTICLES = 2048


class Explanations:
    scenario: Scenario
    particles: Annotated[list[Particle], MORE_PARTICLES + 1]
    spare: Annotated[list[Particle], MORE_PARTICLES + 1]
    hit_chances: Annotated[list[Real], MAX_SIDE**2]  # Of a shot at a ship that lies on a clue.


@jit
def explain(layout: Layout, chart: ChartState, state: Explanations, search: SearchState) -> bool:
    """Set `hit_chances` and each group's `unseen`. Return whether any particle fits the chart."""
    state.scenario.spacing = FREELY
    _merge_unseen(layout, chart, state.scenario)
    for cell in range(layout.cells):
        state.hit_chances[cell] = 0.0
    for room in (PARTICLES, MORE_PARTICLES):
        total = _add_up_particles(layout, chart, state, search, room)
        if total:
            for cell in range(layout.cells):
                state.hit_chances[cell] /= total
            for index in range(search.group_count):
                search.groups[index].unseen /= total
            return True
    return False


@jit
def _add_up_particles(
    layout: Layout, chart: ChartState, state: Explanations, search: SearchState, room: int
) -> float:
    """Add the particles' weights to `hit_chances` and `unseen`, and return their total."""
    scenario = state.scenario
    has_moved = chart.ships_at_move > 0
    guesses = layout.ships if has_moved else 1
    total = 0.0
    for guess in range(guesses):
        scenario.mover = guess if has_moved else NOBODY
        odds = _odds_of_mover(layout, chart, scenario)
        if not odds:
            continue
        key = layout.opening.stream  # A fixed one, so that only the chart counts.
        size, log_mass, _ = grow_particles(
            layout, scenario, state.particles, state.spare, room, key
        )
        odds *= np.exp(log_mass)
        total += odds
        for index in range(size):
            particle = state.particles[index]
            weight = odds * particle.weight
            add_to_cells(state.hit_chances, particle.covered_after & ~chart.fired, weight)
            for ship in range(layout.ships):
                if particle.placements[ship] == UNSEEN:
                    search.groups[scenario.piece_groups[ship]].unseen += weight
    return total


@jit
def _merge_unseen(layout: Layout, chart: ChartState, scenario: Scenario) -> None:
    """Drop what fresh pings rule out, and turn each group's placements on no clue into one."""
    cleared = chart.scanned & ~(chart.contacts | chart.fired)
    for index in range(scenario.group_count):
        group = scenario.groups[index]
        clues = clues_in(scenario.evidence, group.eras)
        kept = group.start
        unseen_weight = 0.0
        for listed in range(group.start, group.stop):
            candidate = scenario.candidates[listed]
            if candidate.cells & cleared and group.eras != BEFORE:
                continue
            if candidate.cells & clues:
                scenario.candidates[kept] = candidate
                kept += 1
            else:
                unseen_weight += candidate.weight
        if unseen_weight:
            merged = scenario.candidates[kept]
            merged.cells = nothing(layout)
            merged.placement = UNSEEN
            merged.weight = unseen_weight
            kept += 1
        group.stop = kept


@jit
def _odds_of_mover(layout: Layout, chart: ChartState, scenario: Scenario) -> float:
    """The prior odds that `scenario.mover` is the ship that moved.

    Of the ships that the chart can't tell apart, the first gets the odds of all, and the rest 0.
    """
    if scenario.mover == NOBODY:
        return 1.0
    twins = scenario.groups[group_of(scenario, scenario.mover, BEFORE)].ships
    if has_bit(chart.unnamed, scenario.mover):
        twins &= chart.unnamed
        chance = 1.0
    else:  # It has sunk, so it can have moved only if it sank since the reposition.
        twins &= ~chart.unnamed
        sunk_since = chart.ships_at_move - chart.ships_left
        chance = sunk_since / (layout.ships - chart.ships_left)
    if first(twins) != scenario.mover:
        return 0.0
    return float(chance * count(twins))
