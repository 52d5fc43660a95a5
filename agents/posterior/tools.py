"""The posterior for other people's agents: a heat map, and samples of fleets and games."""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.agents.posterior.belief import Belief, Effort, Prior, infer
from salvo_gym.agents.posterior.footprints import Reals
from salvo_gym.engine.determinization import games_from
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.fleets import Fleet, decode_fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.seeds import check_seed
from salvo_gym.engine.view import View

MAX_FLEETS = 100_000
_EFFORT = Effort(samples=2000, listed=20_000)


def heat_map(view: View) -> Reals:
    """The chance of an enemy ship in each cell, shape `(rows, cols)`, and 0 where already fired.

    Every legal fleet is taken to be as likely as any other, and so is every legal pair of a fleet
    and a reposition. The map is exact when few fleets fit the view, and otherwise an estimate that
    is the same whenever the view is.

    Raises:
        RuntimeError: If sampling finds no fleet that fits, which takes a large, crowded board.
    """
    _check_view(view)
    belief = _belief(view, _EFFORT.scaled_to(view.rules), view.seed)
    return as_heat_map(view, belief)


def sample_fleets(view: View, count: int, seed: int) -> list[Fleet]:
    """`count` enemy fleets that fit all that `view` has seen, drawn from the posterior.

    Each lists where every ship lies now, sunk ones too. They are drawn with replacement: from all
    that fit if those are few, and otherwise from a weighted sample of at least `count`.

    Args:
        view: The attacker's view.
        count: 1 to 100,000.
        seed: Fixes the result. An agent passes `view.seed`.

    Raises:
        RuntimeError: As `heat_map` does.
    """
    belief, drawn = _draw(view, count, seed)
    return [decode_fleet(view.rules, placements) for placements in belief.fleets[drawn].tolist()]


def sample_games(view: View, count: int, seed: int) -> Games:
    """`count` determinizations: whole games in which the player has seen just what `view` has.

    The enemy's opening fleet and reposition are drawn as `sample_fleets` draws, which has the
    arguments and the errors. The players of each game have new streams.
    """
    belief, drawn = _draw(view, count, seed)
    opening_fleets, repositions = belief.pasts
    return games_from(view, opening_fleets[drawn], repositions[drawn], check_seed(seed))


def as_heat_map(view: View, belief: Belief) -> Reals:
    fired = view.enemy_waters.fired
    return np.where(fired, 0.0, belief.heat.clip(0, 1).reshape(fired.shape))


def _draw(view: View, count: int, seed: int) -> tuple[Belief, NDArray[np.int64]]:
    """The posterior, and `count` of its particles by index."""
    _check_view(view)
    count = whole_number("count", count, 1, MAX_FLEETS)
    seed = check_seed(seed)
    usual = _EFFORT.scaled_to(view.rules)
    belief = _belief(view, Effort(max(usual.samples, count), usual.listed), seed)
    drawn = np.random.default_rng(seed).choice(len(belief.weights), count, p=belief.weights)
    return belief, drawn


def _check_view(view: object) -> None:
    if not isinstance(view, View):
        raise ValueError(f"Expected a View, as game.view(0) gives, not a {type(view).__name__}.")


def _belief(view: View, effort: Effort, seed: int) -> Belief:
    belief = infer(view, Prior(), effort, seed)
    if belief is None:
        raise RuntimeError("Sampling found no fleet that fits this view: the board is too crowded.")
    return belief
