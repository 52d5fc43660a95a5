"""64-bit hashes of what a seeker knows, to find the views in which it knows the same.

Among ten million keys, two collide in about one run in 400,000.
"""

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.recall import ViewHistory
from salvo_gym.engine.seeds import derive_seeds

_WINDOW_CELLS = 9  # Of a ping.
_FIELD_BITS = 12  # On the solver's boards, each field of a move fits in these.


def observation_keys(observations: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Shape `(views,)`."""
    packed = np.packbits(observations.reshape(len(observations), -1), axis=1)
    whole_words = np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])
    keys = np.zeros(len(observations), np.uint64)
    for words in whole_words.view(np.uint64).T:
        keys = derive_seeds(keys ^ words, 0)
    return keys


def history_keys(history: ViewHistory) -> NDArray[np.uint64]:
    """A key for the player's own moves and their results, before each move and after the last.

    The shape is `(views, most moves + 1)`. The enemy's moves leave a key as it is.
    """
    views, moves = history.own.shape
    found = history.found.reshape(views, moves, _WINDOW_CELLS) @ (1 << np.arange(_WINDOW_CELLS))
    codes = np.zeros((views, moves), np.int64)
    for field in (history.kinds, history.actions, history.ships, history.placements, found):
        codes = (codes << _FIELD_BITS) | (field + 1)  # A field is -1 where it doesn't apply.
    own_numbers = history.own.cumsum(axis=1)
    terms = derive_seeds(codes.astype(np.uint64), own_numbers) * history.own
    return np.pad(terms.cumsum(axis=1), [(0, 0), (1, 0)])


def whole_history_keys(history: ViewHistory) -> NDArray[np.uint64]:
    """The key after each view's last move. Shape `(views,)`."""
    return history_keys(history)[:, -1]
