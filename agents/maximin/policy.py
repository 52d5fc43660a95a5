"""The odds of each action in a view: where to place a ship, when and where to dodge, and attack.

Every constant here was set by hand.
"""

from salvo_gym.agents.inference.dodge import must_dodge
from salvo_gym.agents.inference.evidence import AFTER, THROUGHOUT
from salvo_gym.agents.inference.scenario import group_of, has_bit
from salvo_gym.agents.inference.weights import add_to_cells
from salvo_gym.agents.maximin.explanations import Explanations, explain
from salvo_gym.agents.maximin.search import (
    SearchState,
    add_hit_chances,
    candidate_count,
    highest,
    rule_out,
    score_attacks,
    sharpen,
    start_search,
    unseen_ships,
)
from salvo_gym.agents.maximin.solver import (
    SolvedOpening,
    SolverState,
    favour_isolated,
    solve_for_ship,
)
from salvo_gym.engine.action_planes import ship_action
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, hull, nothing
from salvo_gym.engine.kernels.keys import mix
from salvo_gym.engine.kernels.legality import destinations, is_placing
from salvo_gym.engine.kernels.moves import make_stale
from salvo_gym.engine.kernels.state import NOBODY, UNLIMITED, ChartState, Layout, ViewState
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import jit

# The opening's priors are spread out, to guard the seeker. The hider's odds are this power of them.
HIDER_POWER = 2.0
# A game is solved for a group that has at least this chance of holding the ship that is missing.
WORTH_SOLVING = 0.3
# The search for the last ship begins once no more than this many are expected to be unseen.
ABOUT_ONE = 1.5
# The hider solves once, and the seeker anew for each move, so the hider can take more rounds.
HIDER_ROUNDS = 2
# The seeker's odds on a ship that touches one that was seen. They make clustered and spread fleets
# cost about the same.
CLUSTER_ODDS = 1.35
# The same without unlimited sonar, for a ship that lies along others: shots come to it late.
SHELTER_ODDS = 1.4
# The seeker takes this power of the prior for the last unseen ship. The full prior would send it to
# narrow gaps too soon, and to open water too late.
LAST_SHIP_POWER = 0.5
# It fires at once at a cell that has this chance of a hit.
SURE = 0.999


class Workspace:
    """Memory for one move at a time, since kernels can't allocate."""

    solver: SolverState
    explanations: Explanations
    chart: ChartState  # The enemy's, as it will be once this player has placed or moved a ship.
    rounds: int


@jit
def weigh_actions(
    layout: Layout, view: ViewState, opening: SolvedOpening, work: Workspace, odds: Items[float]
) -> None:
    """Fill the zeroed `odds`. They stay 0 if nothing was found to explain the chart."""
    ship = view.placed if is_placing(layout, view) else _ship_to_save(layout, view)
    if ship == NOBODY:
        _weigh_attacks(layout, view, opening, work, odds)
    else:
        _weigh_destinations(layout, view, ship, opening, work, odds)


@jit
def _weigh_destinations(
    layout: Layout,
    view: ViewState,
    ship: int,
    opening: SolvedOpening,
    work: Workspace,
    odds: Items[float],
) -> None:
    """Where to place a ship, or to dodge to."""
    is_last = ship == layout.ships - 1
    # The last ship to be placed hides among the others, as a ship that dodges does.
    hides_among_others = is_last and ship > 0 and view.enemy_pings_left == UNLIMITED
    is_solved = hides_among_others or not is_placing(layout, view)
    if is_solved:
        _solve_hideouts(layout, view, ship, opening, work)
    shelter = beside(layout, view.occupied)
    for orientation in range(2):
        starts = destinations(layout, view, ship, orientation)
        while starts:
            placement = 2 * first(starts) + orientation
            starts = without_first(starts)
            action = ship_action(layout.actions, ship, placement)
            if is_solved:
                odds[action] = work.solver.mean[placement]
            else:
                weight = opening.priors.for_searches[ship].weights[placement]
                if is_last and not hull(layout, ship, placement) & ~shelter:
                    weight *= SHELTER_ODDS
                odds[action] = weight**HIDER_POWER


@jit
def _ship_to_save(layout: Layout, view: ViewState) -> int:
    """The most damaged ship that can move if it is time to dodge, or else NOBODY."""
    if not must_dodge(layout, view):
        return NOBODY
    saved = NOBODY
    most_hits = -1
    for ship in range(layout.ships):
        if not has_bit(view.afloat, ship):
            continue
        hits = count(hull(layout, ship, view.placements[ship]) & view.incoming.fired)
        for orientation in range(2):
            if hits > most_hits and destinations(layout, view, ship, orientation):
                saved = ship
                most_hits = hits
    return saved


@jit
def _solve_hideouts(
    layout: Layout, view: ViewState, ship: int, opening: SolvedOpening, work: Workspace
) -> None:
    """Solve the search that the enemy will face, on the chart that it will have."""
    work.chart = view.incoming
    chart = work.chart
    search = work.solver.search
    if is_placing(layout, view):
        # The other ships stand in the way, as misses would.
        found = view.occupied
        chart.misses = claimed_by(layout, found)
        chart.fired = chart.misses
        chart.unnamed = 1 << ship
    else:
        found = nothing(layout)
        make_stale(layout, chart)
    search.pings_left = view.enemy_pings_left
    start_search(layout, chart, opening.priors, work.explanations.scenario, search)
    for other in range(view.placed):
        cells = hull(layout, other, view.placements[other])
        if other != ship and not cells & (chart.fired | chart.stale_scanned):
            search.groups[group_of(search, other, THROUGHOUT)].unseen += 1
    eras = THROUGHOUT if is_placing(layout, view) else AFTER
    target = group_of(search, ship, eras)
    search.groups[target].unseen = 1.0
    rounds = HIDER_ROUNDS * work.rounds
    solve_for_ship(layout, opening, work.solver, target, found, rounds, view.stream)


@jit
def _weigh_attacks(
    layout: Layout, view: ViewState, opening: SolvedOpening, work: Workspace, odds: Items[float]
) -> None:
    chart = view.chart
    search = work.solver.search
    hit_chances = work.explanations.hit_chances
    if chart.contacts:  # It finishes one ship at a time, which leaves fewer that are worth moving.
        next_to_hits = chart.contacts & beside(layout, chart.hits)
        add_to_cells(odds, next_to_hits if next_to_hits else chart.contacts, 1.0)
        return
    search.pings_left = view.pings_left
    start_search(layout, chart, opening.priors, work.explanations.scenario, search)
    if not explain(layout, chart, work.explanations, search):
        return
    if highest(hit_chances, layout.cells) > SURE:
        for cell in range(layout.cells):
            if hit_chances[cell] > SURE:
                odds[cell] = 1.0
        return

    _adapt_prior(layout, view, opening, work)
    if not chart.ships_at_move:
        _suspect_clusters(layout, search, chart.sunk | chart.hits)
    rule_out(search, chart.scanned, search)
    _avoid_seen_ships(layout, search, hit_chances)
    score_attacks(layout, search, odds)
    add_hit_chances(layout, search, hit_chances, odds)
    sharpen(layout, search, odds)


@jit
def _adapt_prior(layout: Layout, view: ViewState, opening: SolvedOpening, work: Workspace) -> None:
    """Solve the hunt for a ship that has dodged or, failing that, the search for the last one.

    Each move of such a search solves the same game with the same key, and so gets the same prior.
    """
    chart = view.chart
    search = work.solver.search
    is_hunt = chart.ships_at_move > 0
    if is_hunt:
        eras = AFTER
        found = nothing(layout)
    elif chart.sunk and unseen_ships(search) <= ABOUT_ONE and view.pings_left == UNLIMITED:
        eras = THROUGHOUT
        found = chart.sunk
    else:
        return

    target = NOBODY  # The group that is likeliest to hold the ship.
    best_chance = WORTH_SOLVING
    for index in range(search.group_count):
        group = search.groups[index]
        if group.eras == eras and group.unseen:
            favour_isolated(layout, search, group)
            if group.unseen > best_chance:
                target = index
                best_chance = group.unseen
    if target == NOBODY:
        return
    solve_for_ship(layout, opening, work.solver, target, found, work.rounds, mix(view.stream))
    if not is_hunt:
        for listed in range(candidate_count(search)):
            search.candidates[listed].weight **= LAST_SHIP_POWER


@jit
def _suspect_clusters(layout: Layout, search: SearchState, seen: Bitboard) -> None:
    """The opening takes ships to be independent, but a hider can put them side by side."""
    near = around(layout, seen)
    shelter = beside(layout, seen)
    for listed in range(candidate_count(search)):
        candidate = search.candidates[listed]
        if search.pings_left == UNLIMITED:
            candidate.weight *= CLUSTER_ODDS if candidate.cells & near else 1.0
        elif not candidate.cells & ~shelter:
            candidate.weight *= SHELTER_ODDS


@jit
def _avoid_seen_ships(layout: Layout, search: SearchState, hit_chances: Items[float]) -> None:
    """Discount each placement by the chance that a ship that was seen is in its way."""
    for listed in range(candidate_count(search)):
        cells = claimed_by(layout, search.candidates[listed].cells)
        while cells:
            search.candidates[listed].weight *= 1 - hit_chances[first(cells)]
            cells = without_first(cells)
