"""The way from Python into the kernels: the solved opening, and the odds for a batch of views."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.inference.scenario import URGENCY, new_uncleared
from salvo_gym.agents.maximin.policy import Workspace, weigh_actions
from salvo_gym.agents.maximin.search import start_search
from salvo_gym.agents.maximin.solver import SolvedOpening, solve_opening
from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.state import Layout, ViewState
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.bitboards import count
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.raw import states_of
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views

# The solver's rounds for the opening. Set by hand; they take a second or two.
OPENING_ROUNDS = 2500
# Sinking ships by shots uncovers the middle, which simulations leave out. So without unlimited
# sonar a corner gets this many times the middle's weight. Set by hand, so that whole games reach
# both alike.
RIM_ODDS = 1.1
# Clues are explained by a prior that is this far from uniform towards the solved one. With more, a
# ship in a placement of little weight would be mistaken for another. Set by hand.
TRUST = 0.3


def action_odds(views: Views, rounds: int) -> NDArray[np.float64]:
    """Shape `(views, actions)`. A row is 0 out of turn, or if its chart wasn't explained."""
    rules = views.rules
    odds = np.zeros((len(views), rules.action_count))
    _weigh_all(layout_of(rules), states_of(views), _opening(rules), _workspace(rules, rounds), odds)
    return odds


@lru_cache(maxsize=16)
def _opening(rules: Rules) -> NDArray[np.void]:
    """An array of one `SolvedOpening`."""
    if rules.placement:
        return _opening(Rules.of(rules, placement=False))
    placements = 2 * rules.cells
    opening = new_structs(SolvedOpening, rules, 1)
    priors = opening["priors"][0]
    weights = priors["for_searches"]["weights"][:, :placements]  # (ships, placements)
    weights[:] = 1.0  # The solver starts from these, and adds to them.
    # A round takes time as the square of the distinct lengths, of which the standard fleet has 4.
    rounds = int(OPENING_ROUNDS * min(4 / len(set(rules.fleet)), 1) ** 2)
    _solve_opening(layout_of(rules), _workspace(rules, rounds), opening)
    first_of_length = [rules.fleet.index(length) for length in rules.fleet]
    solved = weights[first_of_length] - 1.0

    for_clues = priors["for_clues"]
    for_clues["urgency"] = URGENCY
    for ship, length in enumerate(rules.fleet):
        prior = solved[ship].reshape(rules.rows, rules.cols, 2)
        if rules.sonar is not True:
            prior = prior * RIM_ODDS ** _remoteness(rules, length)
        weights[ship] = _symmetric(prior, length).ravel()
        uniform = 1 / np.count_nonzero(weights[ship])
        softened = 1 + TRUST * (weights[ship] - 1)
        for_clues["openings"]["weights"][ship, :placements] = uniform * softened
        for_clues["hideouts"]["weights"][ship] = uniform
    return opening


def _remoteness(rules: Rules, length: int) -> NDArray[np.float64]:
    """By row, column and orientation: 0 for a ship in the middle, and about 1 in a corner."""
    row, col, is_down = np.indices((rules.rows, rules.cols, 2))
    down = (2 * row + is_down * (length - 1)) / (rules.rows - 1) - 1
    across = (2 * col + (1 - is_down) * (length - 1)) / (rules.cols - 1) - 1
    return np.asarray(np.sqrt((down**2 + across**2) / 2))


def _symmetric(weights: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """Weights by row, column and orientation, averaged over the board's symmetries, with mean 1."""
    rows, cols, _ = weights.shape
    across = weights[:, : max(cols - length + 1, 0), 0]
    down = weights[: max(rows - length + 1, 0), :, 1]
    for grid in (across, down):
        grid[:] = grid + grid[::-1] + grid[:, ::-1] + grid[::-1, ::-1]
    if rows == cols and length > 1:
        across += down.T
        down[:] = across.T
    return np.asarray(weights / weights[weights > 0].mean())


def _workspace(rules: Rules, rounds: int) -> NDArray[np.void]:
    work = new_uncleared(Workspace, rules)
    # A round takes time as the square of the cells.
    work["rounds"] = rounds * min(100 / rules.cells, 1) ** 2
    return work


@entry
def _solve_opening(
    layouts: Array[Layout], workspaces: Array[Workspace], openings: Array[SolvedOpening]
) -> None:
    layout = item(layouts, 0)
    work = item(workspaces, 0)
    opening = item(openings, 0)
    view = layout.opening  # A player's view before the first move.
    search = work.solver.search
    search.pings_left = view.pings_left
    start_search(layout, view.chart, opening.priors, work.explanations.scenario, search)
    for index in range(search.group_count):
        search.groups[index].unseen = count(search.groups[index].ships)
    solve_opening(layout, work.solver, work.rounds, view.stream, opening)


@entry
def _weigh_all(
    layouts: Array[Layout],
    states: Array[ViewState],
    openings: Array[SolvedOpening],
    workspaces: Array[Workspace],
    odds: Array[float],
) -> None:
    layout = item(layouts, 0)
    opening = item(openings, 0)
    work = item(workspaces, 0)
    for index in range(len(states)):
        view = item(states, index)
        if view.shots_left:
            weigh_actions(layout, view, opening, work, items(odds, index))
