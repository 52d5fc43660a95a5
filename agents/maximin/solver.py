"""Solves hide-and-seek by multiplicative weights.

In each round the seeker hunts in vain by the current prior, and the spots that it came to late gain
weight. At rest, a seeker that plays by the latest prior comes to all the spots in use equally late
on average, and the mean prior is the hider's mixed strategy.
"""

from typing import Annotated

import numpy as np

from salvo_gym.agents.maximin.rehearsal import (
    Plan,
    Rehearsal,
    cost,
    hide_escorts,
    probed_on_the_way,
    rehearse,
    set_up,
)
from salvo_gym.agents.maximin.spots import MAX_PLACEMENTS, Group, Prior, Real, Search, Spots
from salvo_gym.engine.kernels.geometry import nothing
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.state import MAX_SHIPS, UNLIMITED, Key, Layout
from salvo_gym.engine.native.bitboards import Bitboard, first, without_first
from salvo_gym.engine.native.heat import add_weight, new_heat
from salvo_gym.engine.native.jit import jit

PLANS = 256
# The rate of learning, for each turn of regret: at first, and the factor by which it falls.
RATE, COOLING = 0.2, 4.0
OPENING_RATE, OPENING_COOLING = 0.1, 20.0
# A spot with e times the weight may cost this many turns more. It keeps every spot in the prior.
SPREAD, OPENING_SPREAD = 0.05, 0.4
# The first guess at a spot's weight is this power of the number of spots that overlap it.
CROWD_POWER = -1.5


class Book:
    """The solved opening."""

    priors: Annotated[list[Prior], MAX_SHIPS]
    plans: Annotated[list[Plan], PLANS]  # Hunts by those priors.


class Solver:
    search: Search
    rehearsal: Rehearsal
    mean: Annotated[list[Real], MAX_PLACEMENTS]  # The quarry's weights over the rounds.


@jit
def solve_opening(
    layout: Layout, solver: Solver, spots: Spots, left: Spots, rounds: int, key: Key, book: Book
) -> None:
    """Hunt for each group in turn on an empty chart. Add the later rounds' weights to `book`."""
    search, rehearsal = solver.search, solver.rehearsal
    for done in range(rounds):
        rate = _cooled(OPENING_RATE, OPENING_COOLING, done, rounds)
        for quarry in range(search.group_count):
            key = fork(key, quarry)
            _play_round(layout, solver, spots, left, quarry, nothing(layout), key)
            _reweigh(layout, solver, spots, quarry, rate, OPENING_SPREAD)
        for listed in range(search.spot_count if 2 * done >= rounds else 0):
            spot = spots[listed]
            book.priors[search.groups[spot.group].ship].weights[spot.placement] += spot.weight
    shortest = 0
    for index in range(search.group_count):
        if layout.lengths[search.groups[index].ship] < layout.lengths[search.groups[shortest].ship]:
            shortest = index
    for plan in range(PLANS if search.pings_left == UNLIMITED else 0):
        set_up(layout, search, spots, shortest, nothing(layout), rehearsal, left)
        rehearse(layout, shortest, rehearsal, left, fork(key, plan))
        book.plans[plan] = rehearsal.plan


@jit
def solve_hunt(
    layout: Layout,
    book: Book,
    solver: Solver,
    spots: Spots,
    left: Spots,
    quarry: int,
    found: Bitboard,
    rounds: int,
    key: Key,
) -> None:
    """Leave a seeker's prior for the group `quarry` in `spots`, and the hider's in `solver.mean`.

    The hunt begins once the opening has come upon the ships on the cells `found`. The hider can
    choose with those ships in mind, but not the pings that found them, so each round draws its own.
    """
    group = solver.search.groups[quarry]
    favour_lonely_spots(layout, group, spots)
    for placement in range(2 * layout.cells):
        solver.mean[placement] = 0.0
    _add_to_mean(solver, group, spots, 1)
    for done in range(rounds):
        key = fork(key, done)
        probed = probed_on_the_way(layout, book.plans[below(key, PLANS)], found)
        _play_round(layout, solver, spots, left, quarry, probed, key)
        _reweigh(layout, solver, spots, quarry, _cooled(RATE, COOLING, done, rounds), SPREAD)
        _add_to_mean(solver, group, spots, done + 2)  # Later rounds count for more.


@jit
def favour_lonely_spots(layout: Layout, group: Group, spots: Spots) -> None:
    """A first guess, which saves rounds: a spot that overlaps few others is found late."""
    crowds = new_heat(layout.board)
    for listed in range(group.start, group.stop):
        add_weight(crowds, spots[listed].cells, 1)
    for listed in range(group.start, group.stop):
        crowd, cells = 0, spots[listed].cells
        while cells:
            crowd += crowds[first(cells)]
            cells = without_first(cells)
        spots[listed].weight = crowd**CROWD_POWER
    _normalise(group, spots)


@jit
def _add_to_mean(solver: Solver, group: Group, spots: Spots, times: int) -> None:
    for listed in range(group.start, group.stop):
        solver.mean[spots[listed].placement] += times * spots[listed].weight


@jit
def _play_round(
    layout: Layout,
    solver: Solver,
    spots: Spots,
    left: Spots,
    quarry: int,
    probed: Bitboard,
    key: Key,
) -> None:
    set_up(layout, solver.search, spots, quarry, probed, solver.rehearsal, left)
    key = fork(key, quarry)
    hide_escorts(layout, quarry, solver.rehearsal, left, key)
    rehearse(layout, quarry, solver.rehearsal, left, fork(key, quarry + MAX_SHIPS))


@jit
def _reweigh(
    layout: Layout, solver: Solver, spots: Spots, quarry: int, rate: float, spread: float
) -> None:
    """Learn from the latest rehearsal, which says nothing of the spots that escorts were in."""
    group, rehearsal = solver.search.groups[quarry], solver.rehearsal
    turns = mass = 0.0
    for listed in range(group.start, group.stop):
        spot = spots[listed]
        if not spot.cells & rehearsal.taken:
            turns += spot.weight * cost(rehearsal, spot.placement)
            mass += spot.weight
    pace = _pace(layout, solver.search)
    for listed in range(group.start, group.stop):
        spot = spots[listed]
        if not spot.cells & rehearsal.taken:
            regret = (cost(rehearsal, spot.placement) - turns / mass) / pace
            spot.weight *= np.exp(min(rate * (regret - spread * np.log(spot.weight)), 1.0))
    _normalise(group, spots)


@jit
def _pace(layout: Layout, search: Search) -> float:
    """About how many times as long a hunt is as one by sonar on 10x10, which the rates suit."""
    has_enough_pings = search.pings_left == UNLIMITED or 10 * search.pings_left >= layout.cells
    return max(layout.cells / 100, 0.5) * (1 if has_enough_pings else 4)


@jit
def _cooled(rate: float, cooling: float, done: int, rounds: int) -> float:
    return rate / (1 + (cooling - 1) * done / rounds)


@jit
def _normalise(group: Group, spots: Spots) -> None:
    """Scale a group's weights to a mean of 1."""
    total = 0.0
    for listed in range(group.start, group.stop):
        total += spots[listed].weight
    for listed in range(group.start, group.stop):
        spots[listed].weight *= (group.stop - group.start) / total
