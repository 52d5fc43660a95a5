"""The kernels that Python calls: the opening book, the attack, and where to dodge to."""

from typing import Annotated, Any

from salvo_gym.agents.maximin.hunt import add_leads, score_hunt, sharpen
from salvo_gym.agents.maximin.inference import Explanations, explain
from salvo_gym.agents.maximin.solver import Rehearsal, favour_lonely_spots, head_start, play_round
from salvo_gym.agents.maximin.spots import (
    ARRIVED,
    STAYED,
    Plan,
    Real,
    Search,
    group_of,
    list_spots,
    margin,
    rule_out,
)
from salvo_gym.engine.kernels.geometry import around, beside, hull, nothing, only
from salvo_gym.engine.kernels.keys import below, fork, mix
from salvo_gym.engine.kernels.legality import unfired
from salvo_gym.engine.kernels.moves import make_stale
from salvo_gym.engine.kernels.state import NOBODY, ChartState, Key, Layout, ViewState
from salvo_gym.engine.native.bitboards import first, without_first
from salvo_gym.engine.native.jit import entry, jit
from salvo_gym.engine.native.structs import items
from salvo_gym.engine.rules import MAX_SIDE


class Scratch:
    search: Search
    chart: ChartState
    plans: Annotated[list[Plan], 256]
    explanations: Explanations
    rehearsal: Rehearsal
    known: Annotated[list[Real], MAX_SIDE**2]


ATTACK, HIDE, OPEN = range(3)


@entry
def run(
    layouts: Any,
    states: Any,
    task: int,
    ships: Any,
    rounds: int,
    book: Any,
    scratches: Any,
    rooms: Any,
    out: Any,
    values: Any,
) -> None:
    layout, scratch = items(layouts, 0)[0], items(scratches, 0)[0]
    spots, suspects, room = items(rooms, 0), items(rooms, 1), items(rooms, 2)
    for index in range(len(states)):
        view = items(states, 0)[index]
        if task == ATTACK:
            _attack(
                layout,
                view,
                rounds,
                items(book, 0),
                scratch,
                spots,
                suspects,
                room,
                items(out, index),
            )
        elif task == HIDE:
            values[index] = _hide(
                layout,
                view,
                ships[index],
                rounds,
                items(book, 0),
                scratch,
                spots,
                suspects,
                room,
                items(out, index),
            )
        else:
            _open(layout, rounds, items(book, 0), scratch, spots, suspects, room, items(out, 0))


@jit
def _open(
    layout: Layout,
    rounds: int,
    book: Any,
    scratch: Scratch,
    spots: Any,
    suspects: Any,
    room: Any,
    out: Any,
) -> None:
    search = scratch.search
    search.pings_left = layout.opening.pings_left
    list_spots(layout, layout.opening.chart, book, search, spots, suspects)
    for index in range(search.group_count):
        search.groups[index].unseen = search.groups[index].afloat
    key = mix(layout.opening.stream)
    for done in range(rounds):
        rate = search.knobs[12] / (1 + 20 * done / rounds)
        for index in range(search.group_count):
            key = fork(key, index)
            play_round(
                layout, search, spots, index, rate, search.knobs[13], scratch.rehearsal, room, key
            )
        for listed in range(search.spot_count if 2 * done >= rounds else 0):
            spot = spots[listed]
            out[search.groups[spot.group].ship * 2 * layout.cells + spot.placement] += spot.weight
    scratch.rehearsal.alone = True
    for done in range(256):
        play_round(
            layout,
            search,
            spots,
            search.group_count - 1,
            0.0,
            0.0,
            scratch.rehearsal,
            room,
            fork(key, done),
        )
        scratch.plans[done] = scratch.rehearsal.plan


@jit
def _attack(
    layout: Layout,
    view: ViewState,
    rounds: int,
    book: Any,
    scratch: Scratch,
    spots: Any,
    suspects: Any,
    room: Any,
    odds: Any,
) -> None:
    chart, search = view.chart, scratch.search
    if chart.contacts:
        cells = chart.contacts & beside(layout, chart.hits)
        cells = cells if cells else chart.contacts
        while cells:
            odds[first(cells)] = 1.0
            cells = without_first(cells)
        return
    search.pings_left = view.pings_left
    list_spots(layout, chart, book, search, spots, suspects)
    if not explain(layout, chart, search, suspects, scratch.explanations, scratch.known):
        return
    likeliest = 0.0
    for cell in range(layout.cells):
        if not chart.fired & only(layout, cell):
            likeliest = max(likeliest, scratch.known[cell])
    mover, chance = NOBODY, 0.3
    for index in range(search.group_count):
        group = search.groups[index]
        if group.role == ARRIVED and group.unseen:
            favour_lonely_spots(layout, search, group, spots)
            if group.unseen > chance:
                mover, chance = index, group.unseen
    unseen = 0.0
    for index in range(search.group_count):
        unseen += search.groups[index].unseen
    zone = chart.sunk
    for _ in range(int(search.knobs[21 if chart.ships_at_move else 20])):
        zone = around(layout, zone)
    rule_out(search, spots, chart.scanned & zone)
    if not chart.ships_at_move and unseen < search.knobs[19] and likeliest < 1 - 1e-6:
        for index in range(search.group_count):
            group = search.groups[index]
            if group.unseen and not search.knobs[22]:
                favour_lonely_spots(layout, search, group, spots)
        for done in range(rounds):
            rate = search.knobs[9] / (1 + search.knobs[10] * done / rounds)
            for index in range(search.group_count):
                if search.groups[index].unseen > 0.3:
                    if search.knobs[16]:
                        scratch.rehearsal.head_start = head_start(
                            layout, scratch.plans[below(fork(view.stream, done), 256)], chart.sunk
                        )
                    play_round(
                        layout,
                        search,
                        spots,
                        index,
                        rate,
                        search.knobs[11],
                        scratch.rehearsal,
                        room,
                        fork(fork(mix(view.stream), index), done),
                    )
    scratch.rehearsal.head_start = nothing(layout)
    if mover != NOBODY and likeliest < 1 - 1e-6:
        _solve_hideouts(layout, scratch, spots, mover, rounds, room, mix(view.stream), odds)
    rule_out(search, spots, chart.scanned)
    for index in range(search.group_count):
        for listed in range(search.groups[index].start, search.groups[index].stop):
            cells = margin(layout, spots[listed].cells)
            while cells:
                spots[listed].weight *= max(1 - scratch.known[first(cells)], 1e-6)
                cells = without_first(cells)
    best = score_hunt(layout, search, spots, odds)
    best = add_leads(layout, search, unfired(layout, chart), scratch.known, best, odds)
    if best:
        sharpen(layout, search, best, odds)


@jit
def _hide(
    layout: Layout,
    view: ViewState,
    ship: int,
    rounds: int,
    book: Any,
    scratch: Scratch,
    spots: Any,
    suspects: Any,
    room: Any,
    odds: Any,
) -> float:
    scratch.chart = view.incoming
    chart, search = scratch.chart, scratch.search
    make_stale(layout, chart)
    search.pings_left = view.enemy_pings_left
    list_spots(layout, chart, book, search, spots, suspects)
    for other in range(layout.ships):
        if other != ship and not hull(layout, other, view.placements[other]) & (
            chart.fired | chart.stale_scanned
        ):
            search.groups[group_of(layout, search, other, STAYED)].unseen += 1
    mover = group_of(layout, search, ship, ARRIVED)
    search.groups[mover].unseen = 1.0
    favour_lonely_spots(layout, search, search.groups[mover], spots)
    value = _solve_hideouts(layout, scratch, spots, mover, rounds, room, mix(view.stream), odds)
    if search.knobs[23]:
        for placement in range(2 * layout.cells):
            odds[placement] = 0.0
        for done in range(8):
            play_round(
                layout,
                search,
                spots,
                mover,
                0.0,
                0.0,
                scratch.rehearsal,
                room,
                fork(view.stream, done),
            )
            for listed in range(search.groups[mover].start, search.groups[mover].stop):
                at = spots[listed].placement
                odds[at] += (
                    scratch.rehearsal.found_after[at]
                    + scratch.rehearsal.misses[at] * (search.knobs[23] > 1)
                ) / 8
    return value


@jit
def _solve_hideouts(
    layout: Layout,
    scratch: Scratch,
    spots: Any,
    mover: int,
    rounds: int,
    room: Any,
    key: Key,
    mean: Any,
) -> float:
    search, turns = scratch.search, 0.0
    group = search.groups[mover]
    for done in range(rounds):
        rate = search.knobs[9] / (1 + search.knobs[10] * done / rounds)
        turns += play_round(
            layout,
            search,
            spots,
            mover,
            rate,
            search.knobs[11],
            scratch.rehearsal,
            room,
            fork(key, done),
        )
        for listed in range(group.start, group.stop):
            mean[spots[listed].placement] += done * spots[listed].weight
    return turns / rounds
