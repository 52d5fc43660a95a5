"""The exact turns that each fleet costs a seeker, from the chances of its moves.

For each fleet, the chance of reaching each position is passed forward, a turn at a time. Unless the
seeker has memory, the orders of moves that give one observation are merged into one position.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.games import SEEKER, Games
from salvo_gym.engine.recall import most_turns
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.players.agent import Agent, checked_probabilities
from salvo_gym.solver.confirmation import confirm_repeatable, differ
from salvo_gym.solver.fleets import FleetList, games_against
from salvo_gym.solver.graph import ping_windows
from salvo_gym.solver.keys import observation_keys, whole_history_keys
from salvo_gym.solver.limits import Limits, NotExactError

TOLERANCE = 5e-5  # The most turns that the positions too unlikely to follow may add.

_CHUNK = 2**13  # Positions that the agent is asked about at once.


class HasMemoryError(NotExactError):
    def __init__(self) -> None:
        super().__init__("The agent's chances sometimes depend on more than its observation.")


class _Positions(NamedTuple):
    """Those that the search for one fleet can reach after some number of turns.

    Against that fleet, a position's marks fix its observation. They are three sets of cells and a
    flag, from the lowest bit up: the cells fired at, those only scanned, the sinking shots under
    flag reports, and whether the last move earned an extra shot, if the observation shows that.
    """

    marks: NDArray[np.int64]
    chances: NDArray[np.float64]
    moves: NDArray[np.int8]  # One way to get there. Shape (positions, turns).

    def select(self, which: NDArray[np.intp]) -> "_Positions":
        return _Positions(self.marks[which], self.chances[which], self.moves[which])


def expected_turns(
    agent: Agent,
    rules: Rules,
    listed: FleetList,
    limits: Limits,
    *,
    has_memory: bool,
    checks_memory: bool = False,
    tolerance: float = TOLERANCE,
) -> NDArray[np.float64]:
    """Each fleet's turns, too low by at most `tolerance`.

    With `checks_memory`, an agent that seems to have none is asked about two ways to reach each
    observation that several fleets can give. `HasMemoryError` is raised if its answers differ.
    """
    rng = np.random.default_rng(0) if checks_memory else None
    starts = games_against(rules, listed.fleets, game_seeds(0, len(listed), among="training"))
    windows = np.array(ping_windows(rules), np.int64)
    last_turn = most_turns(rules, solo=True)
    opening = _Positions(
        marks=np.zeros(1, np.int64), chances=np.ones(1), moves=np.zeros((1, 0), np.int8)
    )
    frontier = [opening] * len(listed)  # Each fleet's positions before this turn.
    turns = np.zeros(len(listed))
    errors = np.zeros(len(listed))  # The most that the dropped positions could add to `turns`.
    histories = 0
    for turn in range(1, last_turn + 1):
        turns += [positions.chances.sum() for positions in frontier]
        turns_left = last_turn - turn
        policies = _policies(
            agent, starts, frontier, limits, has_memory=has_memory, checks_memory=checks_memory
        )
        for fleet, policy in enumerate(policies):
            hulls = listed.hulls[fleet]
            positions = _after_one_turn(rules, windows, hulls, frontier[fleet], policy)
            if not has_memory:
                positions = _merged(positions, rng)
            # Each turn earns an equal share of the tolerance, and keeps what earlier ones left.
            allowed_error = tolerance * turn / last_turn - errors[fleet]
            kept = _without_unlikeliest(positions, allowed_error / max(turns_left, 1))
            errors[fleet] += (positions.chances.sum() - kept.chances.sum()) * turns_left
            frontier[fleet] = kept
            histories += len(kept.marks)
            if has_memory and histories > limits.most_histories:
                raise NotExactError(
                    "The agent has memory, and can reach too many histories to follow them all."
                )
        if not any(len(positions.marks) for positions in frontier):
            break
    return turns


def _policies(
    agent: Agent,
    starts: Games,
    frontier: list[_Positions],
    limits: Limits,
    *,
    has_memory: bool,
    checks_memory: bool,
) -> Iterator[NDArray[np.float64]]:
    """For each fleet, the agent's chance of each attack in each position.

    Many fleets' positions look the same to the agent, and it is asked about only one of those.
    """
    counts = [len(positions.marks) for positions in frontier]
    fleets = np.repeat(np.arange(len(frontier)), counts)
    moves = np.concatenate([positions.moves for positions in frontier])

    def replay(rows: NDArray[np.intp]) -> Iterator[Games]:
        for chunk in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            limits.check_time()
            games = starts.copy(fleets[chunk])
            for actions in moves[chunk].T:
                games.step(actions)
            yield games

    def keys_of(games: Games) -> NDArray[np.uint64]:
        if has_memory:
            return whole_history_keys(games.views(SEEKER).history)
        return observation_keys(games.observations)

    def ask(rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Shape (rows, attacks)."""
        attacks = starts.rules.actions.attacks
        answers = np.empty((len(rows), attacks))
        for number, games in enumerate(replay(rows)):
            views = games.views(SEEKER)
            chances = checked_probabilities(agent, views)
            if number == 0:
                confirm_repeatable(agent, views, chances)
            answers[number * _CHUNK : (number + 1) * _CHUNK] = chances[:, :attacks]
        return answers

    every_row = np.arange(len(fleets))
    keys = np.concatenate([keys_of(games) for games in replay(every_row)])
    _, first_rows, answer_of = np.unique(keys, return_index=True, return_inverse=True)
    answers = ask(first_rows)
    if checks_memory:
        last_rows = first_rows.copy()
        np.maximum.at(last_rows, answer_of, every_row)
        is_shared = last_rows != first_rows
        if is_shared.any() and differ(answers[is_shared], ask(last_rows[is_shared])):
            raise HasMemoryError
    fleet_starts = np.cumsum(counts)[:-1]
    return (answers[rows] for rows in np.split(answer_of, fleet_starts))


def _after_one_turn(
    rules: Rules,
    windows: NDArray[np.int64],
    hulls: tuple[int, ...],
    positions: _Positions,
    policy: NDArray[np.float64],
) -> _Positions:
    """A position for each move that the seeker may make, and that leaves the fleet afloat."""
    cells = rules.cells
    occupied = sum(hulls)
    parents, actions = np.nonzero(policy)
    # The cells that each move fires at, and those that it scans.
    shots = np.concatenate([1 << np.arange(cells), np.zeros_like(windows)])[actions]
    scans = np.concatenate([np.zeros(cells, np.int64), windows])[actions]

    marks = positions.marks[parents] | shots | (scans << cells)
    fired = marks & ((1 << cells) - 1)
    marks &= ~(fired << cells)  # A cell that is fired at no longer shows as scanned.
    if rules.sunk_report == "flag":
        for hull in hulls:
            is_sunk = fired & hull == hull
            marks |= np.where(is_sunk, shots & hull, 0) << (2 * cells)
    if rules.shows_has_shot:
        has_shot = 1 << (3 * cells)
        marks = np.where(shots & occupied, marks | has_shot, marks & ~has_shot)

    afloat = np.flatnonzero(fired & occupied != occupied)
    parents = parents[afloat]
    actions = actions[afloat]
    return _Positions(
        marks=marks[afloat],
        chances=positions.chances[parents] * policy[parents, actions],
        moves=np.column_stack([positions.moves.take(parents, axis=0), actions.astype(np.int8)]),
    )


def _merged(positions: _Positions, rng: np.random.Generator | None) -> _Positions:
    """One position for each observation. It keeps the first way there, or with `rng` any way."""
    marks, kept, groups = np.unique(positions.marks, return_index=True, return_inverse=True)
    if rng:
        order = rng.permutation(len(groups))
        kept[groups[order]] = order
    chances = np.bincount(groups, positions.chances).astype(np.float64)
    return _Positions(marks, chances, positions.moves[kept])


def _without_unlikeliest(positions: _Positions, most_chance: float) -> _Positions:
    """Less the least likely ones, whose chances add up to at most `most_chance`."""
    order = np.argsort(positions.chances)
    dropped = np.searchsorted(positions.chances[order].cumsum(), most_chance, side="right")
    return positions.select(order[dropped:])
