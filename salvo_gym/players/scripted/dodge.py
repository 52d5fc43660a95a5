"""When and where SalvoAI repositions."""

from salvo_gym.engine.action_planes import ship_action
from salvo_gym.engine.kernels.geometry import hull, nth, starts_within
from salvo_gym.engine.kernels.keys import below, mix
from salvo_gym.engine.kernels.legality import destinations, may_reposition, volley_size
from salvo_gym.engine.kernels.state import HORIZONTAL, NOBODY, VERTICAL, Key, Layout, ViewState
from salvo_gym.engine.native.bitboards import Bitboard, count
from salvo_gym.engine.native.jit import jit
from salvo_gym.players.scripted.attack import happens
from salvo_gym.players.scripted.style import ALONG_RIM, AT_FIRST_HIT, INTO_SCANNED, NEVER, Style

STAY = -1


@jit
def dodge(layout: Layout, style: Style, view: ViewState, key: Key) -> int:
    """A reposition, or `STAY`."""
    if style.dodge == NEVER or not may_reposition(layout, view):
        return STAY
    ship = ship_to_save(layout, style, view)
    if ship == NOBODY:
        return STAY
    action = STAY
    if style.hideout == ALONG_RIM:
        action = random_move(layout, view, ship, layout.rim, key)
    elif style.hideout == INTO_SCANNED:
        action = random_move(layout, view, ship, view.incoming.scanned, key)
    return random_move(layout, view, ship, layout.board, key) if action == STAY else action


@jit
def ship_to_save(layout: Layout, style: Style, view: ViewState) -> int:
    """The ship to reposition now, or NOBODY."""
    fired = view.incoming.fired
    if style.dodge == AT_FIRST_HIT:
        for ship in range(layout.ships):
            if view.afloat >> ship & 1 and hull(layout, ship, view.placements[ship]) & fired:
                return ship
        return NOBODY

    # Saving the longest ship undoes the most hits, and saving the last one restarts the enemy's
    # search. Those are worth about the same, so one random draw for each game chooses, and the
    # enemy can't know which to expect.
    flagship = longest_afloat(layout, view)
    enemy_shots = volley_size(layout, view.chart.ships_left)
    if layout.extra_shot:  # A ship that has been hit will be finished in one turn.
        enemy_shots += max(layout.lengths[flagship] - 2, 0)
    intact = hull(layout, flagship, view.placements[flagship]) & ~fired
    if count(view.occupied & ~fired) <= enemy_shots:  # The enemy could win in its next turn.
        return flagship
    is_in_danger = count(intact) <= min(enemy_shots, layout.lengths[flagship] - 1)
    if is_in_danger and layout.lengths[flagship] == layout.longest:
        return flagship if happens(mix(view.stream), style.flagship_dodges) else NOBODY
    return NOBODY


@jit
def longest_afloat(layout: Layout, view: ViewState) -> int:
    longest = NOBODY
    length = 0
    for ship in range(layout.ships):
        if view.afloat >> ship & 1 and layout.lengths[ship] > length:
            longest = ship
            length = layout.lengths[ship]
    return longest


@jit
def random_move(layout: Layout, view: ViewState, ship: int, water: Bitboard, key: Key) -> int:
    """A uniform choice among the ship's legal destinations within `water`, or `STAY`."""
    across = destinations(layout, view, ship, HORIZONTAL)
    across &= starts_within(layout, ship, HORIZONTAL, water)
    down = destinations(layout, view, ship, VERTICAL)
    down &= starts_within(layout, ship, VERTICAL, water)
    if not across | down:
        return STAY
    index = below(key, count(across) + count(down))
    if index < count(across):
        placement = 2 * nth(across, index) + HORIZONTAL
    else:
        placement = 2 * nth(down, index - count(across)) + VERTICAL
    return ship_action(layout.actions, ship, placement)
