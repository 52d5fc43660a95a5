"""Counters that several threads can use at once."""

from typing import Any

from numba import types

from salvo_gym.engine.native.bitboards import WORD, primitive


@primitive
def fetch_and_add(counters: Any, index: Any, amount: Any) -> Any:
    """Add to one of some int64 `items`, and return what it held before."""

    def emit(builder: Any, counters: Any, index: Any, amount: Any) -> Any:
        address = builder.gep(builder.bitcast(counters, WORD.as_pointer()), [index])
        return builder.atomic_rmw("add", address, amount, "seq_cst")

    return types.int64, emit
