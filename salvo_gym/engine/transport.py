"""Views on their way to another process: as raw bytes, and without a way back to the seed."""

import hashlib
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from salvo_gym.engine.games import Games
from salvo_gym.engine.raw import logs_of, states_of
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views

# Whether they are of solo games, their states, and their logs. NumPy takes longer to pickle these
# arrays' types than most agents take over a move.
PackedViews: TypeAlias = tuple[bool, bytes, bytes]


def disguised(seed: int) -> int:
    """Another 64-bit seed. The engine's own hash can be run backwards; this one can't."""
    return int.from_bytes(hashlib.sha256(seed.to_bytes(8)).digest()[:8])


def pack_views(views: Views, *, disguises_streams: bool) -> PackedViews:
    states = states_of(views)
    if disguises_streams:
        states = np.frombuffer(bytearray(states.tobytes()), states.dtype)
        states["stream"] = np.array(list(map(disguised, views.streams.tolist())), np.uint64)
    return views.solo, states.tobytes(), logs_of(views).tobytes()


def unpack_views(rules: Rules, packed: PackedViews) -> Views:
    solo, state_bytes, log_bytes = packed
    state_type, event_type = _types_under(rules)
    states = np.frombuffer(bytearray(state_bytes), state_type)
    events = np.frombuffer(bytearray(log_bytes), event_type)
    return Views(rules, solo, states, events.reshape(len(states), len(events) // len(states)))


@cache
def _types_under(rules: Rules) -> tuple[np.dtype[Any], np.dtype[Any]]:
    views = Games(rules).views()
    return states_of(views).dtype, logs_of(views).dtype
