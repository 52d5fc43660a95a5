"""Where the compiled players fire and ping."""

from salvo_gym.engine.action_planes import ping_action
from salvo_gym.engine.kernels.geometry import beside, nothing, pick
from salvo_gym.engine.kernels.keys import below, fork
from salvo_gym.engine.kernels.knowledge import ruled_out, unexplored, unfired
from salvo_gym.engine.kernels.legality import ping_centres
from salvo_gym.engine.kernels.state import Key, Layout, ViewState
from salvo_gym.engine.native.bitboards import Bitboard, count
from salvo_gym.engine.native.heat import (
    Heat,
    add_weight,
    new_heat,
    peak,
    reaching,
    total,
    window_sums,
)
from salvo_gym.engine.native.jit import jit
from salvo_gym.players.scripted.density import likely_wrecks, weigh_cells
from salvo_gym.players.scripted.style import ANY_NEIGHBOUR, Style

# Every ship covers a dark square, so in hunt mode those get more weight, in percent of the peak.
DARK_BONUS = 15

_CELL, _MISTAKE = range(2)  # The uses of a move's key.


@jit
def happens(key: Key, percent: int) -> bool:
    return below(key, 100) < percent


@jit
def prefer(wanted: Bitboard, allowed: Bitboard) -> Bitboard:
    """The allowed cells that are wanted or, if there are none, all the allowed cells."""
    return wanted & allowed if wanted & allowed else allowed


@jit
def hunt_target(layout: Layout, view: ViewState, key: Key) -> int:
    wrecks, _ = likely_wrecks(layout, view.chart)
    hits = (view.chart.hits | view.chart.stale_hits) & ~wrecks
    choices = prefer(beside(layout, hits), unfired(layout, view.chart))
    return pick(choices, key)


@jit
def density_attack(layout: Layout, style: Style, view: ViewState, key: Key) -> int:
    """SalvoAI's shot or ping."""
    chart = view.chart
    cell_key = fork(key, _CELL)
    if chart.contacts:  # These are sure hits.
        return pick(prefer(beside(layout, chart.hits), chart.contacts), cell_key)

    heat = new_heat(layout.board)
    hits, afloat = weigh_cells(layout, chart, heat)
    unknown = unexplored(layout, chart) & ~ruled_out(layout, chart)
    neighbours = reaching(heat, beside(layout, hits) & unknown, 1) if hits else nothing(layout)
    choices = neighbours if neighbours else unknown
    best = peak(heat, choices)

    if happens(fork(key, _MISTAKE), style.mistakes):
        unlikely = ~reaching(heat, choices, best // 2)
        return pick(prefer(unlikely, choices), cell_key)
    if neighbours:  # Target mode.
        enough = 0 if style.targeting == ANY_NEIGHBOUR else best
        return pick(reaching(heat, neighbours, enough), cell_key)

    # Hunt mode.
    if view.pings_left != 0:
        hidden = cells_of_ships(layout, afloat) - count(hits)
        # The best shot hits with a chance of about `hidden * best / total`.
        if 100 * best * hidden < style.ping_below * total(heat, unknown):
            return best_ping(layout, style, view, heat, unknown, cell_key)
    add_weight(heat, reaching(heat, layout.dark, 1), best * DARK_BONUS // 100)
    return pick_hottest(heat, choices, style.slack, cell_key)


@jit
def cells_of_ships(layout: Layout, ships: int) -> int:
    """The total length of those ships, which have a bit each."""
    cells = 0
    for ship in range(layout.ships):
        if ships >> ship & 1:
            cells += layout.lengths[ship]
    return cells


@jit
def best_ping(
    layout: Layout, style: Style, view: ViewState, heat: Heat, unknown: Bitboard, key: Key
) -> int:
    if style.rim_bonus and view.chart.ships_at_move:
        bonus = peak(heat, unknown) * style.rim_bonus // 100
        add_weight(heat, reaching(heat, layout.rim, 1), bonus)
    windows = window_sums(heat, unknown, layout.has_left, layout.has_right, layout.cols)
    centre = pick_hottest(windows, ping_centres(layout, view), style.slack, key)
    return ping_action(layout.actions, centre)


@jit
def pick_hottest(heat: Heat, cells: Bitboard, slack: int, key: Key) -> int:
    """A random cell among those whose weight is within `slack` percent of the highest."""
    enough = peak(heat, cells) * (100 - slack) // 100
    return pick(reaching(heat, cells, enough), key)
