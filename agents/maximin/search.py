"""What a seeker is looking for: the ships that lie on no clue, and their possible placements."""

from typing import Annotated

from salvo_gym.agents.inference.evidence import BEFORE, clues_in, read_chart
from salvo_gym.agents.inference.scenario import Odds, PriorOdds, Scenario, Table, list_candidates
from salvo_gym.engine.kernels.state import MAX_SHIPS, ChartState, Layout
from salvo_gym.engine.native.bitboards import Bitboard
from salvo_gym.engine.native.jit import jit


class Priors:
    for_hunts: Annotated[list[Odds], MAX_SHIPS]  # By ship. Each one's weights average 1.
    for_clues: PriorOdds


class Search(Table):
    pings_left: int


@jit
def start_search(
    layout: Layout, chart: ChartState, priors: Priors, scenario: Scenario, search: Search
) -> None:
    """List in `scenario` the placements that the chart allows, and in `search` those on no clue.

    Fresh pings don't yet thin them out, so that a hunt can be solved from its start.
    """
    read_chart(layout, chart, scenario.evidence)
    list_candidates(layout, scenario, priors.for_clues, True)
    search.group_count, kept = scenario.group_count, 0
    for index in range(scenario.group_count):
        search.groups[index] = source = scenario.groups[index]
        group = search.groups[index]
        clues, prior = clues_in(scenario.evidence, group.eras), priors.for_hunts[group.ship]
        group.start = kept
        for listed in range(source.start, source.stop if group.eras != BEFORE else 0):
            search.candidates[kept] = candidate = scenario.candidates[listed]
            search.candidates[kept].weight = prior.weights[candidate.placement]
            kept += not candidate.cells & clues
        group.stop = kept


@jit
def unseen_ships(search: Search) -> float:
    ships = 0.0
    for index in range(search.group_count):
        ships += search.groups[index].unseen
    return ships


@jit
def candidate_count(search: Search) -> int:
    """Where the last group ends. The groups leave no gaps."""
    return search.groups[search.group_count - 1].stop


@jit
def rule_out(search: Search, cells: Bitboard, rest: Search) -> None:
    """Copy to `rest`, which may be `search` itself, the placements that touch none of `cells`."""
    rest.group_count, rest.pings_left, kept = search.group_count, search.pings_left, 0
    for index in range(search.group_count):
        source, group = search.groups[index], rest.groups[index]
        start, stop = source.start, source.stop if source.unseen else 0
        group.ship, group.eras, group.unseen = source.ship, source.eras, source.unseen
        group.start = kept
        for listed in range(start, stop):
            # Written always and kept sometimes, which spares a branch.
            rest.candidates[kept] = candidate = search.candidates[listed]
            kept += not candidate.cells & cells
        group.stop = kept
