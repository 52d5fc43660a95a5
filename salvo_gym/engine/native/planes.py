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

_BYTE = ir.IntType(8)
_NARROW_PIECES = (32, 1)  # In cells.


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
        # would spill past the end, so they are written in narrower pieces.
        spill = builder.and_(builder.neg(size), WORD(WORD_BITS - 1))
        rounded_up = builder.add(spill, builder.sub(size, WORD(1)))
        last = builder.udiv(rounded_up, size)  # How many planes the spill reaches over.
        early = builder.sub(count, last)
        early = builder.select(builder.icmp_signed(">", early, WORD(0)), early, WORD(0))

        def addresses(plane: Any) -> tuple[Any, Any]:
            return builder.gep(planes, [plane]), builder.gep(out, [builder.mul(plane, size)])

        with cgutils.for_range(builder, early) as plane:
            source, target = addresses(plane.index)
            for cell in range(0, words * WORD_BITS, WORD_BITS):
                with builder.if_then(builder.icmp_signed("<", WORD(cell), size)):
                    _expand(builder, source, target, WORD(cell), WORD_BITS)
        with cgutils.for_range(builder, count, start=early) as plane:
            done = WORD(0)
            for width in _NARROW_PIECES:
                end = builder.and_(size, WORD(-width))
                with cgutils.for_range_slice(builder, done, end, WORD(width)) as (cell, _):
                    _expand(builder, *addresses(plane.index), cell, width)
                done = end

    return types.none, outlined(f"write_planes{words}", emit)


def _expand(builder: Any, source: Any, target: Any, cell: Any, width: int) -> None:
    """Write a byte for each of `width` cells from `cell` on, which is a multiple of `width`."""
    unit = ir.IntType(max(width, _BYTE.width))
    units = builder.bitcast(source, unit.as_pointer())
    bits = builder.load(builder.gep(units, [builder.udiv(cell, WORD(unit.width))]))
    bits = builder.lshr(bits, builder.trunc(builder.urem(cell, WORD(unit.width)), unit))
    piece = builder.trunc(bits, ir.IntType(width))
    lanes = builder.bitcast(piece, ir.VectorType(ir.IntType(1), width))
    flags = builder.zext(lanes, ir.VectorType(_BYTE, width))
    address = builder.bitcast(builder.gep(target, [cell]), flags.type.as_pointer())
    builder.store(flags, address, align=1)
