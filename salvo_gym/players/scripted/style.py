"""The settings of a compiled player, and the table of the players that ship."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.native.structs import dtype_of

# Algorithms. With ELSEWHERE, kernels leave the move to their caller.
ELSEWHERE, RANDOM, HUNT_TARGET, DENSITY = range(4)
# Which neighbour of a hit to fire at.
ANY_NEIGHBOUR, LIKELIEST_NEIGHBOUR = range(2)
# When to dodge.
NEVER, AT_FIRST_HIT, BEFORE_SINKING = range(3)
# Where to dodge.
ANYWHERE, ALONG_RIM, INTO_SCANNED = range(3)


@dataclass(frozen=True)
class Style:
    """How a compiled player plays. Chances are percentages; the defaults are `hard`."""

    algorithm: int = DENSITY
    mistakes: int = 0  # The chance of an unlikely cell instead of the best move.
    targeting: int = LIKELIEST_NEIGHBOUR
    ping_below: int = 60  # In hunt mode, it pings if its best shot's chance is under this.
    dodge: int = BEFORE_SINKING
    # The rest vary the sparring partners of training; the three levels share them.
    flagship_dodges: int = 50  # The chance of saving the longest ship, and not the last one.
    hideout: int = ANYWHERE
    slack: int = 0  # In hunt mode, any cell within this percentage of the best weight will do.
    rim_bonus: int = 0  # Extra weight for each rim cell after a reposition, in percent of the peak.

    def to_struct(self) -> NDArray[Any]:
        return np.array([astuple(self)], dtype_of(Style))


LEVELS = {
    "easy": Style(mistakes=85, targeting=ANY_NEIGHBOUR, ping_below=40, dodge=NEVER),
    "medium": Style(mistakes=45, dodge=AT_FIRST_HIT),
    "hard": Style(),
}
BASELINES = {
    "random": Style(algorithm=RANDOM, dodge=NEVER),
    "hunt-target": Style(algorithm=HUNT_TARGET, dodge=NEVER),
}
