"""The way from Python into the kernels: the opening book, and the odds for a batch of views."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.maximin.policy import Workspace, weigh_actions
from salvo_gym.agents.maximin.solver import Book, solve_opening
from salvo_gym.agents.maximin.spots import ROLES, Spot, list_spots
from salvo_gym.engine.kernels.layout import layout_of, new_structs
from salvo_gym.engine.kernels.state import Layout, ViewState
from salvo_gym.engine.native.arrays import Array
from salvo_gym.engine.native.jit import entry
from salvo_gym.engine.native.structs import item, items
from salvo_gym.engine.raw import states_of
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views

OPENING_ROUNDS = 2500
# Sinking ships by shots uncovers the middle, which rehearsals leave out. So without unlimited
# sonar a corner gets this many times the middle's weight, and whole games then reach both alike.
RIM_ODDS = 1.1


def action_odds(views: Views, rounds: int) -> NDArray[np.float64]:
    """Shape `(views, actions)`. A row is 0 out of turn, or if its chart wasn't explained."""
    rules = views.rules
    odds = np.zeros((len(views), rules.action_count))
    _weigh_all(layout_of(rules), states_of(views), _book(rules), *_room(rules, rounds), odds)
    return odds


@lru_cache(maxsize=16)
def _book(rules: Rules) -> NDArray[np.void]:
    if rules.placement:
        return _book(Rules.of(rules, placement=False))
    flat, book = new_structs(Book, rules, 1), new_structs(Book, rules, 1)
    flat["priors"]["weights"] = 1.0
    # A round hunts for each length, among all lengths, and the standard fleet has four.
    rounds = int(OPENING_ROUNDS * min(4 / len(set(rules.fleet)), 1) ** 2)
    _solve_book(layout_of(rules), flat, *_room(rules, rounds), book)
    weights = book["priors"]["weights"][0, :, : 2 * rules.cells]
    solved = weights[[rules.fleet.index(length) for length in rules.fleet]]
    for ship, length in enumerate(rules.fleet):
        prior = solved[ship].reshape(rules.rows, rules.cols, 2)
        if rules.sonar is not True:
            prior = prior * RIM_ODDS ** _remoteness(rules, length)
        weights[ship] = _symmetric(prior, length).ravel()
    return book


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


def _room(rules: Rules, rounds: int) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """A workspace, and two lists of spots. A round takes time as the square of the cells."""
    work = new_structs(Workspace, rules, 1)
    work["rounds"] = rounds * min(100 / rules.cells, 1) ** 2
    return work, new_structs(Spot, rules, 2, ROLES * 2 * rules.cells * len(set(rules.fleet)))


@entry
def _solve_book(
    layouts: Array[Layout],
    flat: Array[Book],
    workspaces: Array[Workspace],
    lists: Array[Spot],
    books: Array[Book],
) -> None:
    layout, work = item(layouts, 0), item(workspaces, 0)
    search, spots, spare = work.solver.search, items(lists, 0), items(lists, 1)
    search.pings_left = layout.opening.pings_left
    list_spots(layout, layout.opening.chart, item(flat, 0).priors, search, spots, spare)
    for index in range(search.group_count):
        search.groups[index].unseen = search.groups[index].afloat
    solve_opening(
        layout, work.solver, spots, spare, work.rounds, layout.opening.stream, item(books, 0)
    )


@entry
def _weigh_all(
    layouts: Array[Layout],
    states: Array[ViewState],
    books: Array[Book],
    workspaces: Array[Workspace],
    lists: Array[Spot],
    odds: Array[float],
) -> None:
    layout, book, work = item(layouts, 0), item(books, 0), item(workspaces, 0)
    spots, spare = items(lists, 0), items(lists, 1)
    for index in range(len(states)):
        if item(states, index).shots_left:
            weigh_actions(layout, item(states, index), book, work, spots, spare, items(odds, index))
