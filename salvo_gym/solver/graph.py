"""The seeker's exact best response to a mix of fleets, by dynamic programming.

A node of the seeker's graph is the set of fleets that still fit, with the hits so far and the
pings left. A move has an edge for each outcome that it can have. Every fleet takes the same number
of hits, so only misses and pings cost anything. The graph doesn't depend on the mix: it is built
once, and a response is one pass over it.

An edge is *costly* if its turn is wasted, by a miss or a ping. Sets of fleets and sets of cells
are the bits of Python's integers.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from salvo_gym.engine.games import SEEKER, Games
from salvo_gym.engine.recall import most_turns
from salvo_gym.engine.rules import Rules
from salvo_gym.solver.fleets import FleetList
from salvo_gym.solver.limits import Limits, NotExactError

NO_ACTION = -1

# A deterministic seeker, as its actions against each fleet. The shape is (fleets, most turns),
# with NO_ACTION once the fleet is sunk.
Plan: TypeAlias = NDArray[np.int8]

# An outcome of a move: the fleets that give it, the hits and the pings left after it, and whether
# the turn was wasted. These are plain tuples because there are millions of them.
_Outcome: TypeAlias = tuple[int, int, int, bool]
_Move: TypeAlias = tuple[int, list[_Outcome]]  # An action, and its outcomes.

_UNLIMITED = -1
_TRACE = 1e-14  # Added to each fleet's chance, so that those outside a mix are sought well too.
_NODES_PER_CHECK = 2**10


class TooManyEdgesError(NotExactError):
    def __init__(self, most_edges: int) -> None:
        super().__init__(f"The best seeker's graph has over {most_edges:,} edges.")


class _Layer(NamedTuple):
    """The nodes of one height. The matrices have a column for each node of the whole graph."""

    nodes: NDArray[np.intp]
    first_moves: NDArray[np.intp]  # Where each node's moves begin, among the layer's.
    parts: csr_array  # A row for each node: some children that share out its fleets.
    children: csr_array  # A row for each move.
    costly_children: csr_array  # The same, with only those that a miss or a ping leads to.


class SeekerGraph:
    """Nodes are numbered children first, and the first ones are the single fleets."""

    def __init__(self, rules: Rules, listed: FleetList, limits: Limits) -> None:
        built = _Builder(rules, listed, limits)
        self._rules = rules
        self._fleet_cells = [sum(hulls) for hulls in listed.hulls]
        self._root = built.root
        self._hits = built.hits
        self._actions = built.actions
        self._first_moves = np.array(built.first_moves)
        self._first_edges = np.array(built.first_edges)
        self._children = np.array(built.children)
        self._is_costly = np.array(built.is_costly, np.bool_)
        self._layers = list(self._by_height(np.array(built.heights)))

    @property
    def edge_count(self) -> int:
        return len(self._children)

    def best_response(self, mix: NDArray[np.float64]) -> Plan:
        # For each node: the chance of its fleets, and that times the misses and pings to come.
        masses = np.zeros(len(self._first_moves) - 1)
        costs = np.zeros_like(masses)
        masses[: len(mix)] = mix / mix.sum() + _TRACE
        for layer in self._layers:
            masses[layer.nodes] = layer.parts @ masses
            move_costs = layer.children @ costs + layer.costly_children @ masses
            costs[layer.nodes] = np.minimum.reduceat(move_costs, layer.first_moves)
        return self._follow_best_moves(masses, costs)

    def _follow_best_moves(self, masses: NDArray[np.float64], costs: NDArray[np.float64]) -> Plan:
        fleets = len(self._fleet_cells)
        plan = np.full((fleets, most_turns(self._rules, solo=True)), NO_ACTION, np.int8)
        unvisited: list[tuple[int, list[int]]] = [(self._root, [])]
        while unvisited:
            node, actions = unvisited.pop()
            # The graph skips the hits that tell nothing, and all those on a fleet that is known.
            hits = self._fleet_cells[node] if node < fleets else self._hits[node]
            actions = actions + [cell for cell in _members(hits) if cell not in actions]
            if node < fleets:
                plan[node, : len(actions)] = actions
                continue
            move = self._best_move(node, masses, costs)
            if self._actions[move] != NO_ACTION:
                actions.append(self._actions[move])
            edges = slice(self._first_edges[move], self._first_edges[move + 1])
            unvisited += [(child, actions) for child in self._children[edges].tolist()]
        return plan

    def _best_move(self, node: int, masses: NDArray[np.float64], costs: NDArray[np.float64]) -> int:
        first_move = self._first_moves[node]
        # Where each of its moves' edges begin, and where the last one's end.
        bounds = self._first_edges[first_move : self._first_moves[node + 1] + 1]
        edges = slice(bounds[0], bounds[-1])
        children = self._children[edges]
        edge_costs = costs[children] + self._is_costly[edges] * masses[children]
        move_costs = np.add.reduceat(edge_costs, bounds[:-1] - bounds[0])
        return int(first_move + move_costs.argmin())

    def _by_height(self, heights: NDArray[np.int32]) -> Iterator[_Layer]:
        shape = (len(self._first_edges) - 1, len(heights))  # (moves, nodes)
        edges = (self._children, self._first_edges)
        children = csr_array((np.ones(self.edge_count), *edges), shape)
        costly_children = csr_array((self._is_costly.astype(np.float64), *edges), shape, copy=True)
        costly_children.eliminate_zeros()
        move_counts = np.diff(self._first_moves)
        for height in range(1, heights.max() + 1):
            nodes = np.flatnonzero(heights == height)
            moves = np.flatnonzero(np.repeat(heights == height, move_counts))
            first_moves = np.cumsum(move_counts[nodes]) - move_counts[nodes]
            parts = children[moves[first_moves]]
            yield _Layer(nodes, first_moves, parts, children[moves], costly_children[moves])


def turns_of(plan: Plan) -> NDArray[np.float64]:
    """What each fleet costs the seeker that follows a plan."""
    return np.asarray((plan != NO_ACTION).sum(axis=1), np.float64)


def ping_windows(rules: Rules) -> list[int]:
    """For each centre, the cells that a ping shows."""
    if not rules.sonar:
        return []
    games = Games(rules, rules.cells, solo=True)
    games.step(rules.actions.ping(np.arange(rules.cells)))
    scanned = games.views(SEEKER).enemy_waters.scanned.reshape(rules.cells, -1)
    return [sum(1 << cell for cell in np.flatnonzero(row).tolist()) for row in scanned]


class _Builder:
    """A node's moves, and a move's edges, run from its entry in `first_...` to the next one."""

    def __init__(self, rules: Rules, listed: FleetList, limits: Limits) -> None:
        self._limits = limits
        self._names_ships = rules.sunk_report == "cells"
        windows = ping_windows(rules)
        self._windows = {rules.actions.ping(cell): shown for cell, shown in enumerate(windows)}
        # For each cell: the fleets that cover it, and those fleets by the ship there and its hull.
        self._covering = [0] * rules.cells
        self._ships: list[dict[tuple[int, int], int]] = [defaultdict(int) for _ in self._covering]
        for fleet, hulls in enumerate(listed.hulls):
            for ship, hull in enumerate(hulls):
                for cell in _members(hull):
                    self._covering[cell] |= 1 << fleet
                    self._ships[cell][ship, hull] |= 1 << fleet

        # For each node. Its height is the most moves from it to a single fleet.
        self.heights = array("i", [0] * len(listed))
        self.hits = array("i", [0] * len(listed))
        self.first_moves = array("i", [0] * (len(listed) + 1))
        # For each move.
        self.actions = array("b")
        self.first_edges = array("i", [0])
        # For each edge.
        self.children = array("i")
        self.is_costly = array("b")

        self._nodes: dict[tuple[int, int, int], int] = {}
        every_fleet = (1 << len(listed)) - 1
        pings = _UNLIMITED if rules.sonar is True else rules.sonar
        self.root = self._node(every_fleet, hits=0, pings=pings)
        self._check_limits()

    def _node(self, fleets: int, hits: int, pings: int) -> int:
        if fleets.bit_count() == 1:
            return fleets.bit_length() - 1
        node = self._nodes.get((fleets, hits, pings))
        if node is None:
            node = self._new_node(fleets, hits, pings)
            self._nodes[fleets, hits, pings] = node
        return node

    def _new_node(self, fleets: int, hits: int, pings: int) -> int:
        moves = []
        for action, outcomes in self._moves(fleets, hits, pings):
            edges = [
                (self._node(fitting, hits_after, pings_after), is_costly)
                for fitting, hits_after, pings_after, is_costly in outcomes
                if fitting
            ]
            moves.append((action, edges))
        if len(moves) == len(edges) == 1:  # A forced hit that tells nothing needs no node.
            only_child, _ = edges[0]
            return only_child

        height = 0
        for action, edges in moves:
            for child, is_costly in edges:
                height = max(height, self.heights[child])
                self.children.append(child)
                self.is_costly.append(is_costly)
            self.actions.append(action)
            self.first_edges.append(len(self.children))
        self.first_moves.append(len(self.actions))
        self.heights.append(height + 1)
        self.hits.append(hits)
        if len(self.heights) % _NODES_PER_CHECK == 0:
            self._check_limits()
        return len(self.heights) - 1

    def _check_limits(self) -> None:
        self._limits.check_time()
        if len(self.children) > self._limits.most_edges:
            raise TooManyEdgesError(self._limits.most_edges)

    def _moves(self, fleets: int, hits: int, pings: int) -> Iterator[_Move]:
        """The moves that may be best."""
        sure: list[int] = []  # The unfired cells that every fleet covers.
        unsure: list[int] = []  # Those that only some cover.
        for cell, covering in enumerate(self._covering):
            covered = fleets & covering
            if not covered or hits >> cell & 1:
                continue
            if covered == fleets:
                sure.append(cell)
            else:
                unsure.append(cell)

        if sure and self._names_ships:
            # That hit has to come some time, and what it tells can only help.
            yield self._shot(fleets, hits, pings, sure[0])
        elif not unsure:
            # The fleets all cover the same cells, so they need not be told apart.
            yield NO_ACTION, [(1 << fleet, hits, pings, False) for fleet in _members(fleets)]
        else:
            # Where a sinking names no ship, the order of the sure hits tells something too.
            for cell in sure + unsure:
                yield self._shot(fleets, hits, pings, cell)
            if pings:
                yield from self._useful_pings(fleets, hits, max(pings - 1, _UNLIMITED), unsure)

    def _shot(self, fleets: int, hits: int, pings: int, cell: int) -> _Move:
        hits_after = hits | 1 << cell
        struck = fleets & self._covering[cell]
        sinkings = [
            struck & having_ship
            for (_, hull), having_ship in self._ships[cell].items()
            if not hull & ~hits_after
        ]
        sunk = sum(sinkings)
        told_apart = [struck - sunk, *sinkings] if self._names_ships else [struck - sunk, sunk]
        miss = (fleets - struck, hits, pings, True)
        strikes = [(part, hits_after, pings, False) for part in told_apart]
        return cell, [miss, *strikes]

    def _useful_pings(
        self, fleets: int, hits: int, pings_after: int, unsure: list[int]
    ) -> Iterator[_Move]:
        """A ping is no use if another shows more, or if a shot at its one unsure cell would do."""
        unsure_cells = sum(1 << cell for cell in unsure)
        actions = {window & unsure_cells: action for action, window in self._windows.items()}
        fewest_cells = 2 if self._names_ships else 1
        for shown, action in actions.items():
            is_within_another = any(other != shown and not shown & ~other for other in actions)
            if is_within_another or shown.bit_count() < fewest_cells:
                continue
            parts = [fleets]
            for cell in _members(shown):
                covering = self._covering[cell]
                halves = [(part & covering, part & ~covering) for part in parts]
                parts = [half for pair in halves for half in pair if half]
            yield action, [(part, hits, pings_after, True) for part in parts]


def _members(bits: int) -> list[int]:
    """The indices of the bits that are set."""
    return [index for index in range(bits.bit_length()) if bits >> index & 1]
