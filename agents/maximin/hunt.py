"""The seeker's strategy: greedy for a prior, and at random among the moves that come close.

Scores and odds are indexed by action. Every constant here was set by hand.
"""

from salvo_gym.agents.inference.weights import CERTAIN, add_to_cells
from salvo_gym.agents.maximin.search import Search, unseen_ships
from salvo_gym.engine.action_planes import ping_action
from salvo_gym.engine.kernels.geometry import around, nothing, only
from salvo_gym.engine.kernels.state import Layout
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.heat import add_weight, new_heat
from salvo_gym.engine.native.jit import jit

# A move may be drawn if its score is within this share of the best.
SLACK, SLACK_WITHOUT_SONAR = 0.12, 0.06
# Long ships are mostly found on the way to short ones: a ship counts as this power of its length.
LENGTH_POWER = -1.3
# That is relative to the shortest length that has more than this many unseen ships to expect.
LIKELY_UNSEEN = 0.25
# Without sonar, finding a ship of length 2 on the right colour counts this many times extra,
PARITY_BONUS = 2.0
# and finding an unseen ship is worth this share of hitting one that was seen.
HUNT_WORTH = 0.3
# With sonar, the best move of the hunt scores 1. The best shot at a seen ship scores this,
HIT_WORTH = 1.1
# or less in proportion if its chance is under this,
FAIR_CHANCE = 0.35
# and a ping gains this much for each unit of variance in the cells that it would settle.
VARIANCE_WORTH = 0.8


@jit
def score_hunt(layout: Layout, search: Search, scores: Items[float]) -> None:
    """Score each move by the unseen ships that it finds, for the turn that it may waste."""
    shots, pings = new_heat(layout.board), new_heat(layout.board)
    shortest = _shortest_unseen(layout, search)
    for index in range(search.group_count):
        group = search.groups[index]
        if group.start == group.stop or not group.unseen:
            continue
        mass, water = 0.0, nothing(layout)
        for listed in range(group.start, group.stop):
            mass += search.candidates[listed].weight
            water |= search.candidates[listed].cells
        length = layout.lengths[group.ship]
        scale = CERTAIN * group.unseen / mass * max(length / shortest, 1.0) ** LENGTH_POWER
        lattice = (
            _lattice(layout, water) if length == 2 and not search.pings_left else nothing(layout)
        )
        for listed in range(group.start, group.stop):
            cells, weight = (
                search.candidates[listed].cells,
                int(scale * search.candidates[listed].weight) + 1,
            )
            if search.pings_left:
                add_weight(pings, around(layout, cells), weight)
            add_to_cells(shots, cells, weight)
            add_to_cells(shots, cells & lattice, int(PARITY_BONUS * weight))
    for cell in range(layout.cells):
        finds = shots[cell] / CERTAIN
        scores[cell] = finds / max(1 - finds, 1e-6) if search.pings_left else finds
    for cell in range(layout.cells if layout.sonar else 0):
        scores[ping_action(layout.actions, cell)] = pings[cell] / CERTAIN


@jit
def add_hit_chances(
    layout: Layout, search: Search, hit_chances: Items[float], scores: Items[float]
) -> None:
    """Weigh the hunt against the chance in each cell of hitting a ship that was seen."""
    hunt_worth, hit_worth = HUNT_WORTH, 1.0
    if search.pings_left:
        hunt_worth = min(unseen_ships(search), 1.0) / max(
            highest(scores, layout.actions.attacks), 1e-9
        )
        hit_worth = HIT_WORTH / max(highest(hit_chances, layout.cells), FAIR_CHANCE)
    for action in range(layout.actions.attacks):
        scores[action] *= hunt_worth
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
def sharpen(layout: Layout, search: Search, scores: Items[float]) -> None:
    """Turn scores into the odds of each move."""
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
def _shortest_unseen(layout: Layout, search: Search) -> int:
    shortest = layout.longest
    for index in range(search.group_count):
        group = search.groups[index]
        if group.unseen > LIKELY_UNSEEN:
            shortest = min(shortest, layout.lengths[group.ship])
    return shortest


@jit
def _lattice(layout: Layout, water: Bitboard) -> Bitboard:
    """A ship of length 2 covers both colours of a chessboard, so a hunt needs only the rarer."""
    dark, light = count(water & layout.dark), count(water & ~layout.dark)
    if dark == light:
        return layout.board
    return layout.dark if dark < light else layout.board & ~layout.dark
