"""Where to fire or ping, given a belief.

Every ship cell takes one shot whatever the order, so the aim is to waste few turns on misses and
pings. `heat` is the chance of a ship in each unfired cell. `unseen` is the part of the belief's
chances, by ship and placement, that lies on no clue.
"""

import numpy as np

from salvo_gym.agents.posterior.belief import Belief
from salvo_gym.agents.posterior.endgame import expected_misses
from salvo_gym.agents.posterior.footprints import Reals, footprints_of
from salvo_gym.agents.posterior.lattice import best_lattice
from salvo_gym.engine.actions import Fire, Ping
from salvo_gym.engine.view import View

# The look-ahead compares at least this many shots,
SHORTLIST = 10
# and more while the shots times the particles are under this.
PLAY_OUTS = 10_000
# What it is worth to settle a doubtful cell beside a ship that was found; finding a ship is 1.
DOUBT_WORTH = 0.5
# Longer ships than this are mostly found on the way to the short ones, so they count for less.
SHORT_SHIP = 3
# With fewer unseen ships than this to expect, sonar has nothing to find.
WORTH_PINGING = 0.05
_SURE = 1 - 1e-9


def attack(view: View, belief: Belief, rng: np.random.Generator) -> Fire | Ping:
    chart = view.enemy_waters
    heat = np.where(chart.fired.ravel(), 0.0, belief.heat)
    if heat.max() >= _SURE:
        return Fire(divmod(int(heat.argmax()), view.rules.cols))
    clues = (chart.fired & ~chart.misses) | chart.contacts | chart.stale_contacts
    is_on_no_clue = footprints_of(view.rules).sum_under(clues) == 0
    unseen = belief.chances * is_on_no_clue
    # Equal choices are told apart at random, so that the search can't be learnt by heart.
    jitter = 1 + 1e-6 * rng.random(view.rules.cells)
    if view.pings_left != 0 and unseen.sum() > WORTH_PINGING:
        return _shot_or_ping(view, heat, unseen, jitter)
    cell = _best_shot(view, belief, heat, unseen, jitter)
    return Fire(divmod(cell, view.rules.cols))


def _shot_or_ping(view: View, heat: Reals, unseen: Reals, jitter: Reals) -> Fire | Ping:
    """The attack that finds most for each turn wasted. A shot wastes its turn only by missing."""
    rules = view.rules
    footprints = footprints_of(rules)
    finds = footprints.sum_over(unseen)
    known = heat - finds  # The part that is due to ships already seen.
    doubt = DOUBT_WORTH * known * (1 - known)
    shots = (finds + doubt) / (1 - heat) * jitter
    pings = (footprints.sum_found(unseen) + footprints.sum_around(doubt)) * jitter
    pings *= rules.actions.pings(view.action_mask)
    if pings.max() > shots.max():
        return Ping(divmod(int(pings.argmax()), rules.cols))
    return Fire(divmod(int(shots.argmax()), rules.cols))


def _best_shot(view: View, belief: Belief, heat: Reals, unseen: Reals, jitter: Reals) -> int:
    rules = view.rules
    lattice = best_lattice(rules, unseen)
    discounts = 1 - np.minimum(SHORT_SHIP / np.array(rules.fleet), 1) ** 2
    discounted = footprints_of(rules).sum_over(unseen * discounts[:, None])
    scores = (heat - discounted + lattice.scores) * jitter
    if not belief.is_exact:
        return int(scores.argmax())
    affordable = max(SHORTLIST, PLAY_OUTS // len(belief.weights))
    promising = np.count_nonzero(scores > 0)
    shortlist = np.argsort(-scores)[: min(affordable, promising)]
    misses = expected_misses(belief, view.enemy_waters.fired.ravel(), shortlist, lattice)
    return int(shortlist[misses.argmin()])
