"""A list of sets on a kernel's stack, and its expansion into planes of bytes."""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import (
    WORD,
    WORD_BITS,
    Bitboard,
    BitboardType,
    outlined,
    primitive,
    stack_room,
)
from salvo_gym.engine.native.jit import jit

Planes: TypeAlias = Items[Bitboard]

MAX_PLANES = 160  # Above what the largest rules need.

_BYTES = ir.VectorType(ir.IntType(8), WORD_BITS)
_LANES = ir.VectorType(ir.IntType(1), WORD_BITS)


@primitive
def new_planes(board: BitboardType) -> Any:
    return types.CPointer(board), lambda builder, cells: stack_room(builder, cells.type, MAX_PLANES)


@jit
def put(planes: Planes, index: int, cells: Bitboard) -> int:
    """Set a plane, and return the index of the next."""
    planes[index] = cells
    return index + 1


@primitive
def write_planes(out: Any, planes: Any, count: Any, size: Any) -> Any:
    """Write the lowest `size` cells of each of `count` sets, as bytes of 0 or 1."""
    words = planes.dtype.words

    def emit(builder: Any, out: Any, planes: Any, count: Any, size: Any) -> None:
        # Whole words spill into the next plane, which overwrites that. Those of the last planes
        # would spill past the end, so they go through a draft.
        spill = builder.and_(builder.neg(size), WORD(WORD_BITS - 1))
        drafted = builder.udiv(builder.add(spill, builder.sub(size, WORD(1))), size)
        direct = builder.sub(count, drafted)
        direct = builder.select(builder.icmp_signed(">", direct, WORD(0)), direct, WORD(0))
        draft = stack_room(builder, ir.IntType(8), words * WORD_BITS)
        with cgutils.for_range(builder, direct) as plane:
            target = builder.gep(out, [builder.mul(plane.index, size)])
            _expand(builder, builder.gep(planes, [plane.index]), target, size, words)
        with cgutils.for_range(builder, count, start=direct) as plane:
            _expand(builder, builder.gep(planes, [plane.index]), draft, size, words)
            target = builder.gep(out, [builder.mul(plane.index, size)])
            cgutils.raw_memcpy(builder, target, draft, size, 1)

    return types.none, outlined(f"write_planes{words}", emit)


def _expand(builder: Any, source: Any, target: Any, size: Any, words: int) -> None:
    """Write the words that hold a set's lowest `size` cells."""
    source = builder.bitcast(source, WORD.as_pointer())
    for word in range(words):
        start = WORD(word * WORD_BITS)
        with builder.if_then(builder.icmp_signed("<", start, size)):
            lanes = builder.bitcast(builder.load(builder.gep(source, [WORD(word)])), _LANES)
            address = builder.bitcast(builder.gep(target, [start]), _BYTES.as_pointer())
            builder.store(builder.zext(lanes, _BYTES), address, align=1)
