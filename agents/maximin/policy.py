"""The odds of each action in a view: where to place a ship, when and where to dodge, and attack."""

from typing import Annotated

from salvo_gym.agents.maximin.hunt import add_leads, highest, score_hunt, sharpen
from salvo_gym.agents.maximin.inference import Explanations, explain
from salvo_gym.agents.maximin.solver import Book, Solver, favour_lonely_spots, solve_hunt
from salvo_gym.agents.maximin.spots import (
    ARRIVED,
    STAYED,
    Real,
    Search,
    Spots,
    group_of,
    list_spots,
    rule_out,
    unseen_ships,
)
from salvo_gym.engine.action_planes import ship_action
from salvo_gym.engine.kernels.geometry import around, beside, claimed_by, hull, nothing, only
from salvo_gym.engine.kernels.keys import mix
from salvo_gym.engine.kernels.legality import destinations, is_placing, may_reposition, volley_size
from salvo_gym.engine.kernels.moves import make_stale
from salvo_gym.engine.kernels.state import NOBODY, UNLIMITED, ChartState, Layout, ViewState
from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import Bitboard, count, first, without_first
from salvo_gym.engine.native.jit import jit
from salvo_gym.engine.rules import MAX_SIDE

# The book's priors are spread out, to guard the seeker. The hider's odds are this power of them.
HIDER_POWER = 2.0
# A hunt is solved for a group that has at least this chance of holding the ship that is missing.
WORTH_SOLVING = 0.3
# The hider solves once, and the seeker anew for each move, so the hider can take more rounds.
HIDER_ROUNDS = 2
# The odds of a ship that touches one that was seen. Clustered and spread fleets then cost alike.
CLUSTER_ODDS = 1.35
# The same without unlimited sonar, for a ship that lies along others: shots come to it late.
SHELTER_ODDS = 1.4
# The hunt for the last unseen ship is solved over openings that weren't played. In full, its prior
# would chase slivers and come late to open water, so the seeker takes this power of it.
LAST_SHIP_POWER = 0.5

_SURE = 1 - 1e-6


class Workspace:
    solver: Solver
    explanations: Explanations
    chart: ChartState  # The enemy's, as it will be.
    leads: Annotated[list[Real], MAX_SIDE**2]
    rounds: int


@jit
def weigh_actions(
    layout: Layout,
    view: ViewState,
    book: Book,
    work: Workspace,
    spots: Spots,
    spare: Spots,
    odds: Items[float],
) -> None:
    """Fill the zeroed `odds`. They stay 0 if nothing was found to explain the chart."""
    ship = view.placed if is_placing(layout, view) else _ship_to_save(layout, view)
    if ship == NOBODY:
        _weigh_attacks(layout, view, book, work, spots, spare, odds)
        return
    # The last ship to be placed hides among the others, as a ship that dodges does.
    is_solved = not is_placing(layout, view) or (
        ship == layout.ships - 1 and ship > 0 and view.enemy_pings_left == UNLIMITED
    )
    if is_solved:
        _solve_hideouts(layout, view, ship, book, work, spots, spare)
    shelter = beside(layout, view.occupied)
    for orientation in range(2):
        starts = destinations(layout, view, ship, orientation)
        while starts:
            placement = 2 * first(starts) + orientation
            starts = without_first(starts)
            weight = book.priors[ship].weights[placement]
            if ship == layout.ships - 1 and not hull(layout, ship, placement) & ~shelter:
                weight *= SHELTER_ODDS
            odds[ship_action(layout.actions, ship, placement)] = (
                work.solver.mean[placement] if is_solved else weight**HIDER_POWER
            )


@jit
def _ship_to_save(layout: Layout, view: ViewState) -> int:
    """The most damaged ship that can move, once the enemy might win in its next turn.

    An earlier dodge gains less, since one hunt then finds that ship and the unseen ones together.
    """
    if not may_reposition(layout, view):
        return NOBODY
    chart = view.incoming
    saved, most_hits, shots_needed = NOBODY, NOBODY, 0
    for ship in range(layout.ships):
        if view.afloat >> ship & 1:
            cells = hull(layout, ship, view.placements[ship])
            hits = count(cells & chart.fired)
            if not layout.extra_shot:
                shots_needed += layout.lengths[ship] - hits
            elif not cells & (chart.fired | chart.scanned):  # Hits cost nothing, but finding does.
                shots_needed += 2
            can_move = False
            for orientation in range(2):
                can_move |= bool(destinations(layout, view, ship, orientation))
            if can_move and hits > most_hits:
                saved, most_hits = ship, hits
    return saved if shots_needed <= volley_size(layout, view.chart.ships_left) else NOBODY


@jit
def _solve_hideouts(
    layout: Layout,
    view: ViewState,
    ship: int,
    book: Book,
    work: Workspace,
    spots: Spots,
    spare: Spots,
) -> None:
    """Solve the hunt that the enemy will face, on the chart that it will have."""
    work.chart = view.incoming
    chart, search, found = work.chart, work.solver.search, nothing(layout)
    if is_placing(layout, view):
        # The other ships stand in the way, as misses would.
        found = view.occupied
        chart.fired = chart.misses = claimed_by(layout, found)
        chart.unnamed = 1 << ship
    else:
        make_stale(layout, chart)
    search.pings_left = view.enemy_pings_left
    list_spots(layout, chart, book.priors, search, spots, spare)
    for other in range(view.placed):
        cells = hull(layout, other, view.placements[other])
        if other != ship and not cells & (chart.fired | chart.stale_scanned):
            search.groups[group_of(layout, search, other, STAYED)].unseen += 1
    quarry = group_of(layout, search, ship, STAYED if is_placing(layout, view) else ARRIVED)
    search.groups[quarry].unseen = 1.0
    rounds = HIDER_ROUNDS * work.rounds
    solve_hunt(layout, book, work.solver, spots, spare, quarry, found, rounds, view.stream)


@jit
def _weigh_attacks(
    layout: Layout,
    view: ViewState,
    book: Book,
    work: Workspace,
    spots: Spots,
    spare: Spots,
    odds: Items[float],
) -> None:
    chart, search = view.chart, work.solver.search
    if chart.contacts:  # It finishes one ship at a time, which leaves fewer that are worth moving.
        next_to_hits = chart.contacts & beside(layout, chart.hits)
        _weigh_evenly(next_to_hits if next_to_hits else chart.contacts, odds)
        return
    search.pings_left = view.pings_left
    list_spots(layout, chart, book.priors, search, spots, spare)
    if not explain(layout, chart, search, spare, work.explanations, work.leads):
        return
    for cell in range(layout.cells):
        work.leads[cell] *= not chart.fired & only(layout, cell)
    if highest(work.leads, layout.cells) > _SURE:
        for cell in range(layout.cells):
            odds[cell] = work.leads[cell] > _SURE
        return
    _adapt_prior(layout, view, book, work, spots, spare)
    if not chart.ships_at_move:
        _suspect_clusters(layout, search, spots, chart.sunk | chart.hits)
    rule_out(search, spots, chart.scanned)
    _avoid_seen_ships(layout, search, spots, work.leads)
    score_hunt(layout, search, spots, odds)
    add_leads(layout, search, work.leads, odds)
    sharpen(layout, search, odds)


@jit
def _adapt_prior(
    layout: Layout, view: ViewState, book: Book, work: Workspace, spots: Spots, spare: Spots
) -> None:
    """Solve the hunt for a ship that has moved or, failing that, for the last unseen one.

    Each move of a hunt solves the same game with the same key, and so plays by the same prior.
    """
    chart, search = view.chart, work.solver.search
    if not chart.ships_at_move and (
        unseen_ships(search) > 1.5 or view.pings_left != UNLIMITED or not chart.sunk
    ):
        return
    role, found = (ARRIVED, nothing(layout)) if chart.ships_at_move else (STAYED, chart.sunk)
    quarry, chance = NOBODY, WORTH_SOLVING
    for index in range(search.group_count):
        group = search.groups[index]
        if group.role == role and group.unseen:
            favour_lonely_spots(layout, group, spots)
            if group.unseen > chance:
                quarry, chance = index, group.unseen
    if quarry != NOBODY:
        solve_hunt(
            layout, book, work.solver, spots, spare, quarry, found, work.rounds, mix(view.stream)
        )
        for listed in range(0 if chart.ships_at_move else search.spot_count):
            spots[listed].weight **= LAST_SHIP_POWER


@jit
def _suspect_clusters(layout: Layout, search: Search, spots: Spots, seen: Bitboard) -> None:
    """The book takes ships to be independent, but a hider can put them side by side."""
    near, shelter = around(layout, seen), beside(layout, seen)
    for listed in range(search.spot_count):
        spot = spots[listed]
        if search.pings_left == UNLIMITED:
            spot.weight *= CLUSTER_ODDS if spot.cells & near else 1.0
        elif not spot.cells & ~shelter:
            spot.weight *= SHELTER_ODDS


@jit
def _avoid_seen_ships(layout: Layout, search: Search, spots: Spots, leads: Items[float]) -> None:
    """Discount each spot by the chance that a ship that was seen is in its way."""
    for index in range(search.group_count):
        for listed in range(search.groups[index].start, search.groups[index].stop):
            cells = claimed_by(layout, spots[listed].cells)
            while cells:
                spots[listed].weight *= 1 - leads[first(cells)]
                cells = without_first(cells)


@jit
def _weigh_evenly(cells: Bitboard, odds: Items[float]) -> None:
    while cells:
        odds[first(cells)] = 1.0
        cells = without_first(cells)
