"""Solves hide-and-seek by multiplicative weights.

Each round simulates a search by the current prior, which is close to a best response to it, and
the placements that the search came to late gain weight. Once the weights have settled, a seeker
that plays by the latest prior comes to all the placements in use equally late on average, and the
mean prior is the hider's mixed strategy.

Every constant here was set by hand. The tests hold the result near the exact value of small games.
"""

from typing import Annotated

import numpy as np

from salvo_gym.agents.inference.scenario import MAX_PLACEMENTS, Group
from salvo_gym.agents.inference.weights import Real, normalise
from salvo_gym.agents.maximin.search import Priors, SearchState, candidate_count
from salvo_gym.agents.maximin.simulation import (
    Plan,
    Simulation,
    cost,
    hide_other_ships,
    searched_on_the_way,
    set_up,
    simulate_search,
)
from salvo_gym.engine.kernels.geometry import nothing
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.state import MAX_SHIPS, UNLIMITED, Key, Layout
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.heat import add_weight, new_heat
from salvo_gym.engine.native.jit import jit

# The simulated openings that are kept, for later searches to start from.
PLANS = 256
# The first learning rate, for each turn of regret, and the factor by which it falls in all.
RATE = 0.2
COOLING = 4.0
# The entropy bonus: a placement with e times the weight may cost this many turns more.
SPREAD = 0.05
# The same three, for the opening.
OPENING_RATE = 0.1
OPENING_COOLING = 20.0
OPENING_SPREAD = 0.4
# The first guess at a placement's weight is this power of the number of placements that overlap it.
CROWD_POWER = -1.5


class SolvedOpening:
    """The seeker's solution of the game on an empty chart."""

    priors: Priors
    plans: Annotated[list[Plan], PLANS]  # Searches by those priors.


class SolverState:
    search: SearchState
    simulation: Simulation
    mean: Annotated[list[Real], MAX_PLACEMENTS]  # The target's weights over the rounds.


@jit
def solve_opening(
    layout: Layout, solver: SolverState, rounds: int, key: Key, opening: SolvedOpening
) -> None:
    """Solve for each group in turn on an empty chart, and add the later rounds to `opening`."""
    search = solver.search
    for done in range(rounds):
        rate = _cooled(OPENING_RATE, OPENING_COOLING, done, rounds)
        for target in range(search.group_count):
            key = fork(key, target)
            _play_round(layout, solver, target, nothing(layout), key)
            _reweigh(layout, solver, target, rate, OPENING_SPREAD)
        if 2 * done >= rounds:
            for listed in range(candidate_count(search)):
                candidate = search.candidates[listed]
                ship = search.groups[candidate.group].ship
                opening.priors.for_searches[ship].weights[candidate.placement] += candidate.weight
    if search.pings_left == UNLIMITED:
        _keep_plans(layout, solver, key, opening)


@jit
def _keep_plans(layout: Layout, solver: SolverState, key: Key, opening: SolvedOpening) -> None:
    """Fill `opening.plans` with searches for the shortest ship, which last longest."""
    search = solver.search
    shortest = 0
    for index in range(search.group_count):
        if layout.lengths[search.groups[index].ship] < layout.lengths[search.groups[shortest].ship]:
            shortest = index
    for plan in range(PLANS):
        set_up(layout, search, shortest, nothing(layout), solver.simulation)
        simulate_search(layout, shortest, solver.simulation, fork(key, plan))
        opening.plans[plan] = solver.simulation.plan


@jit
def solve_for_ship(
    layout: Layout,
    opening: SolvedOpening,
    solver: SolverState,
    target: int,
    found: Bitboard,
    rounds: int,
    key: Key,
) -> None:
    """Solve for the group `target`: `search` gets the seeker's prior, and `mean` the hider's.

    The search begins once the opening has come upon the ships on the cells `found`. The hider can
    choose with those ships in mind, but not the pings that found them, so each round draws its own.
    """
    group = solver.search.groups[target]
    favour_isolated(layout, solver.search, group)
    for placement in range(2 * layout.cells):
        solver.mean[placement] = 0.0
    _add_to_mean(solver, group, 1)
    for done in range(rounds):
        key = fork(key, done)
        plan = opening.plans[below(key, PLANS)]
        searched = searched_on_the_way(layout, plan, found)
        _play_round(layout, solver, target, searched, key)
        rate = _cooled(RATE, COOLING, done, rounds)
        _reweigh(layout, solver, target, rate, SPREAD)
        _add_to_mean(solver, group, done + 2)  # Later rounds count for more.


@jit
def favour_isolated(layout: Layout, search: SearchState, group: Group) -> None:
    """A first guess, which saves rounds: a placement that overlaps few others is found late."""
    candidates = search.candidates
    crowds = new_heat(layout.board)  # By cell: the placements that cover it.
    for listed in range(group.start, group.stop):
        add_weight(crowds, candidates[listed].cells, 1)
    for listed in range(group.start, group.stop):
        crowd = 0
        cells = candidates[listed].cells
        while cells:
            crowd += crowds[first(cells)]
            cells = without_first(cells)
        candidates[listed].weight = crowd**CROWD_POWER
    normalise(candidates, group.start, group.stop, float(group.stop - group.start))


@jit
def _add_to_mean(solver: SolverState, group: Group, times: int) -> None:
    for listed in range(group.start, group.stop):
        candidate = solver.search.candidates[listed]
        solver.mean[candidate.placement] += times * candidate.weight


@jit
def _play_round(
    layout: Layout, solver: SolverState, target: int, searched: Bitboard, key: Key
) -> None:
    set_up(layout, solver.search, target, searched, solver.simulation)
    key = fork(key, target)
    hide_other_ships(layout, target, solver.simulation, key)
    simulate_search(layout, target, solver.simulation, fork(key, target + MAX_SHIPS))


@jit
def _reweigh(layout: Layout, solver: SolverState, target: int, rate: float, spread: float) -> None:
    """Learn from the latest simulation, which says nothing of placements that other ships block."""
    group = solver.search.groups[target]
    candidates = solver.search.candidates
    simulation = solver.simulation
    turns = 0.0
    mass = 0.0
    for listed in range(group.start, group.stop):
        candidate = candidates[listed]
        if not candidate.cells & simulation.taken:
            turns += candidate.weight * cost(simulation, candidate.placement)
            mass += candidate.weight
    pace = _pace(layout, solver.search)
    for listed in range(group.start, group.stop):
        candidate = candidates[listed]
        if not candidate.cells & simulation.taken:
            regret = (cost(simulation, candidate.placement) - turns / mass) / pace
            step = rate * (regret - spread * np.log(candidate.weight))
            candidate.weight *= np.exp(min(step, 1.0))
    normalise(candidates, group.start, group.stop, float(group.stop - group.start))


@jit
def _pace(layout: Layout, search: SearchState) -> float:
    """About how many times as long a search is as one by sonar on 10x10, which the rates suit."""
    has_enough_pings = search.pings_left == UNLIMITED or 10 * search.pings_left >= layout.cells
    return max(layout.cells / 100, 0.5) * (1 if has_enough_pings else 4)


@jit
def _cooled(rate: float, cooling: float, done: int, rounds: int) -> float:
    return rate / (1 + (cooling - 1) * done / rounds)
