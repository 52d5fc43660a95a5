"""How an agent searches when there is nothing to find."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salvo_gym.engine.hunts import EmptyHunts
from salvo_gym.engine.seeds import derive_seeds
from salvo_gym.engine.view import Views
from salvo_gym.players.agent import Agent
from salvo_gym.players.seat import Seat


class EmptySearch(NamedTuple):
    """A hideout lasts until the first attack on any of its cells. `EmptyHunts` has the details."""

    first_attacks: NDArray[np.int64]  # Shape `(views, cells)`.
    last_sinkings: NDArray[np.int64]  # Shape `(views,)`.


def simulate_empty_search(
    views: Views, ships: ArrayLike | None, seeker: Agent, seed: int
) -> EmptySearch:
    """From each hider's view a ship dodges to nowhere, and `seeker` hunts until none could be left.

    With `None` as `ships` it shows the seeker's opening search, as `EmptyHunts` explains.
    """
    streams = derive_seeds(seed, np.arange(len(views)))
    hunts = EmptyHunts(views, ships, streams)
    seat = Seat(seeker, views.rules)
    while len(due := hunts.next_turn()):
        actions = seat.actions(hunts.games.views(indices=due), due, overlaps=True)
        hunts.games.step(actions, due)
    return EmptySearch(hunts.first_attacks, hunts.last_sinkings)
