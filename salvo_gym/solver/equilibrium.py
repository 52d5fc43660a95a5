"""An equilibrium of hide-and-seek, by column generation.

A linear programme gives the hider's best mix against the seekers so far, and each round adds a
best response. The programme's dual gives the seekers' weights. Some equilibrium is as symmetric as
the board, so a fleet shares one variable with its mirror images, which form its orbit.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from salvo_gym.engine.rules import Rules
from salvo_gym.solver.fleets import FleetList, board_symmetries
from salvo_gym.solver.graph import NO_ACTION, Plan, SeekerGraph, turns_of
from salvo_gym.solver.limits import Limits

_PRECISION = 1e-7  # In turns.
# The programme's mixes jump about. Responding to a blend with the best mix so far saves rounds.
_SMOOTHING = 0.8


class Strategies(NamedTuple):
    """The hider draws a fleet from `mix`, and the seeker one of `plans` by their `weights`."""

    value: float
    mix: NDArray[np.float64]
    plans: list[Plan]
    weights: list[float]


class _Symmetry(NamedTuple):
    """A reflection or a rotation of the board: the image of each attack, and of each fleet."""

    actions: NDArray[np.int64]
    fleets: NDArray[np.int64]

    def image_of(self, plan: Plan) -> Plan:
        image = np.empty_like(plan)
        image[self.fleets] = np.where(plan == NO_ACTION, NO_ACTION, self.actions[plan])
        return image


def solve(rules: Rules, listed: FleetList, graph: SeekerGraph, limits: Limits) -> Strategies:
    symmetries = list(_symmetries(rules, listed))
    least_images = np.min([symmetry.fleets for symmetry in symmetries], axis=0)
    _, orbit_of, orbit_sizes = np.unique(least_images, return_inverse=True, return_counts=True)

    def over_fleets(orbit_mix: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((orbit_mix / orbit_sizes)[orbit_of])

    plans = []
    payoffs = []  # For each plan, the mean turns against each orbit.
    # Bounds on the value, in turns.
    lower = -np.inf
    upper = np.inf
    # Three mixes of orbits, which all start as uniform fleets.
    target = orbit_sizes / len(listed)  # The one to respond to next.
    proposed = target  # The programme's.
    best = target  # The one that assures `lower`.
    while upper - lower > _PRECISION:
        limits.check_time()
        plans.append(graph.best_response(over_fleets(target)))
        turns = np.bincount(orbit_of, turns_of(plans[-1])) / orbit_sizes
        payoffs.append(turns)
        if turns @ target > lower:
            lower = float(turns @ target)
            best = target
        refutes_proposal = turns @ proposed < upper - _PRECISION
        upper, proposed, weights = _solve_matrix_game(np.array(payoffs))
        smoothing = _SMOOTHING if refutes_proposal else 0
        target = smoothing * best + (1 - smoothing) * proposed

    support = np.flatnonzero(weights)
    return Strategies(
        value=lower,
        mix=over_fleets(best / best.sum()),
        plans=[symmetry.image_of(plans[index]) for index in support for symmetry in symmetries],
        weights=np.repeat(weights[support] / len(symmetries), len(symmetries)).tolist(),
    )


def _solve_matrix_game(
    payoffs: NDArray[np.float64],
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]:
    """The value, the mix of the columns, which maximise, and that of the rows, which minimise."""
    rows, cols = payoffs.shape
    # The variables are the columns' mix, and then the value, which no row may hold it below.
    solved = linprog(
        c=[0] * cols + [-1],
        A_ub=np.column_stack([-payoffs, np.ones(rows)]),
        b_ub=np.zeros(rows),
        A_eq=[[1] * cols + [0]],
        b_eq=[1],
    )
    value = solved.x[cols]
    column_mix = solved.x[:cols].clip(min=0)
    row_mix = (-solved.ineqlin.marginals).clip(min=0)
    return value, column_mix, row_mix


def _symmetries(rules: Rules, listed: FleetList) -> Iterator[_Symmetry]:
    numbers = {hulls: number for number, hulls in enumerate(listed.hulls)}
    # Shape (fleets, ships, cells): 1 where the ship lies.
    covered = (np.array(listed.hulls)[..., None] >> np.arange(rules.cells)) & 1
    for cells in board_symmetries(rules):
        moved_hulls = covered @ (1 << cells)
        yield _Symmetry(
            actions=np.concatenate([cells, rules.actions.ping(cells)]),
            fleets=np.array([numbers[tuple(hulls)] for hulls in moved_hulls.tolist()]),
        )
