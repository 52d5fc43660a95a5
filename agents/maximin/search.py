"""The search for the ships that lie on no clue: where they can be, and which attack comes next.

The seeker is greedy for a prior, and draws at random among the attacks that come close to the best.
Scores and odds are indexed by action. Every constant here was set by hand.
"""

from typing import Annotated

from salvo_gym.agents.inference.evidence import BEFORE, clues_in, read_chart
from salvo_gym.agents.inference.scenario import (
    CandidateTable,
    Odds,
    PriorOdds,
    Scenario,
    list_candidates,
)
from salvo_gym.agents.inference.weights import CERTAIN, add_to_cells
from salvo_gym.engine.action_planes import ping_action
from salvo_gym.engine.kernels.geometry import around, nothing, only
from salvo_gym.engine.kernels.state import MAX_SHIPS, ChartState, Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.heat import add_weight, new_heat
from salvo_gym.engine.native.jit import jit

# An attack may be drawn if its score is within this share of the best.
SLACK = 0.12
SLACK_WITHOUT_SONAR = 0.06
# Long ships are mostly found on the way to short ones: a ship counts as this power of its length,
LENGTH_POWER = -1.3
# relative to the shortest length that has more than this many unseen ships to expect.
LIKELY_UNSEEN = 0.25
# Without sonar, finding a ship of length 2 on the right colour counts this many times extra,
PARITY_BONUS = 2.0
# and finding an unseen ship is worth this share of hitting one that was seen.
FIND_WORTH = 0.3
# With sonar, the best attack on the unseen ships scores 1. The best shot at a seen one scores this,
HIT_WORTH = 1.1
# or less in proportion if its chance is under this,
FAIR_CHANCE = 0.35
# and a ping gains this much for each unit of variance in the cells that it would settle.
VARIANCE_WORTH = 0.8


class Priors:
    for_searches: Annotated[list[Odds], MAX_SHIPS]  # By ship. Each one's weights average 1.
    for_clues: PriorOdds


class SearchState(CandidateTable):
    """The placements on no clue, weighted by the seeker's prior."""

    pings_left: int


@jit
def start_search(
    layout: Layout, chart: ChartState, priors: Priors, scenario: Scenario, search: SearchState
) -> None:
    """List in `scenario` the placements that the chart allows, and in `search` those on no clue.

    Fresh pings don't yet thin them out, so that a search can be solved from its start.
    """
    read_chart(layout, chart, scenario.evidence)
    by_length = True
    list_candidates(layout, scenario, priors.for_clues, by_length)
    search.group_count = scenario.group_count
    kept = 0
    for index in range(scenario.group_count):
        source = scenario.groups[index]
        search.groups[index] = source
        group = search.groups[index]
        group.start = kept
        if group.eras != BEFORE:  # Where a ship used to lie needn't be searched.
            clues = clues_in(scenario.evidence, group.eras)
            prior = priors.for_searches[group.ship]
            for listed in range(source.start, source.stop):
                # Written always and kept sometimes, which spares a branch.
                candidate = scenario.candidates[listed]
                search.candidates[kept] = candidate
                search.candidates[kept].weight = prior.weights[candidate.placement]
                kept += int(not candidate.cells & clues)
        group.stop = kept


@jit
def unseen_ships(search: SearchState) -> float:
    """How many the seeker expects."""
    ships = 0.0
    for index in range(search.group_count):
        ships += search.groups[index].unseen
    return ships


@jit
def candidate_count(search: SearchState) -> int:
    """Where the last group ends. The groups leave no gaps."""
    return search.groups[search.group_count - 1].stop


@jit
def rule_out(search: SearchState, cells: Bitboard, rest: SearchState) -> None:
    """Copy to `rest`, which may be `search` itself, the placements that touch none of `cells`."""
    rest.group_count = search.group_count
    rest.pings_left = search.pings_left
    kept = 0
    for index in range(search.group_count):
        source = search.groups[index]
        group = rest.groups[index]
        start = source.start  # It is read now, since `group` may be `source`.
        group.ship = source.ship
        group.eras = source.eras
        group.unseen = source.unseen
        group.start = kept
        if source.unseen:
            for listed in range(start, source.stop):
                # Written always and kept sometimes, which spares a branch.
                candidate = search.candidates[listed]
                rest.candidates[kept] = candidate
                kept += int(not candidate.cells & cells)
        group.stop = kept


@jit
def score_attacks(layout: Layout, search: SearchState, scores: Items[float]) -> None:
    """Score each attack by the unseen ships that it finds, for the turn that it may waste."""
    # By cell: the ships that a shot and a ping would find, in units of 1 / CERTAIN.
    shots = new_heat(layout.board)
    pings = new_heat(layout.board)
    shortest = _shortest_unseen(layout, search)
    for index in range(search.group_count):
        group = search.groups[index]
        if group.start == group.stop or not group.unseen:
            continue
        mass = 0.0
        water = nothing(layout)
        for listed in range(group.start, group.stop):
            mass += search.candidates[listed].weight
            water |= search.candidates[listed].cells
        length = layout.lengths[group.ship]
        discount = max(length / shortest, 1.0) ** LENGTH_POWER
        scale = CERTAIN * group.unseen / mass * discount
        lattice = nothing(layout)
        if length == 2 and not search.pings_left:
            lattice = _lattice(layout, water)
        for listed in range(group.start, group.stop):
            candidate = search.candidates[listed]
            cells = candidate.cells
            weight = int(scale * candidate.weight) + 1
            if search.pings_left:
                add_weight(pings, around(layout, cells), weight)
            add_to_cells(shots, cells, weight)
            add_to_cells(shots, cells & lattice, int(PARITY_BONUS * weight))

    for cell in range(layout.cells):
        finds = shots[cell] / CERTAIN
        # A ping always wastes its turn, and a shot only if it misses.
        scores[cell] = finds / max(1 - finds, 1e-6) if search.pings_left else finds
    if layout.sonar:
        for cell in range(layout.cells):
            scores[ping_action(layout.actions, cell)] = pings[cell] / CERTAIN


@jit
def add_hit_chances(
    layout: Layout, search: SearchState, hit_chances: Items[float], scores: Items[float]
) -> None:
    """Add to the scores for unseen ships the chance in each cell of hitting one that was seen."""
    if search.pings_left:
        best_score = max(highest(scores, layout.actions.attacks), 1e-9)
        find_worth = min(unseen_ships(search), 1.0) / best_score
        hit_worth = HIT_WORTH / max(highest(hit_chances, layout.cells), FAIR_CHANCE)
    else:
        find_worth = FIND_WORTH
        hit_worth = 1.0
    for action in range(layout.actions.attacks):
        scores[action] *= find_worth
    for cell in range(layout.cells):
        scores[cell] += hit_worth * hit_chances[cell]
        variance = VARIANCE_WORTH * hit_chances[cell] * (1 - hit_chances[cell])
        if not variance or not search.pings_left:
            continue
        centres = around(layout, only(layout, cell))
        while centres:
            scores[ping_action(layout.actions, first(centres))] += variance
            centres = without_first(centres)


@jit
def sharpen(layout: Layout, search: SearchState, scores: Items[float]) -> None:
    """Turn scores into the odds of each attack."""
    slack = SLACK if search.pings_left else SLACK_WITHOUT_SONAR
    threshold = (1 - slack) * highest(scores, layout.actions.attacks)
    for action in range(layout.actions.attacks):
        scores[action] = max(scores[action] - threshold, 0.0) ** 2


@jit
def highest(values: Items[float], size: int) -> float:
    best = 0.0
    for index in range(size):
        best = max(best, values[index])
    return best


@jit
def _shortest_unseen(layout: Layout, search: SearchState) -> int:
    shortest = layout.longest
    for index in range(search.group_count):
        group = search.groups[index]
        if group.unseen > LIKELY_UNSEEN:
            shortest = min(shortest, layout.lengths[group.ship])
    return shortest


@jit
def _lattice(layout: Layout, water: Bitboard) -> Bitboard:
    """A ship of length 2 covers both colours of a chessboard, so a search needs only one."""
    dark = count(water & layout.dark)
    light = count(water & ~layout.dark)
    if dark == light:
        return layout.board
    return layout.dark if dark < light else layout.board & ~layout.dark
