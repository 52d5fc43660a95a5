"""A weight for each cell, on a kernel's stack, updated 64 cells at a time."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from salvo_gym.engine.native.arrays import Items
from salvo_gym.engine.native.bitboards import (
    WORD,
    WORD_BITS,
    BitboardType,
    lanes_of,
    outlined,
    primitive,
    stack_room,
)

Heat: TypeAlias = Items[int]  # Indexed by cell.

MAX_COUNT = 255  # In a tally.

_WEIGHT = ir.IntType(32)
_WEIGHTS = ir.VectorType(_WEIGHT, WORD_BITS)
_ZEROS = _WEIGHTS(None)
_COUNTS = ir.VectorType(ir.IntType(8), WORD_BITS)


def _blocks(builder: Any, heat: Any, cells: Any) -> Iterator[tuple[Any, Any]]:
    """For each word of a set: the address of its 64 weights, and which of them are in the set."""
    for index in range(cells.type.width // WORD_BITS):
        address = builder.gep(heat, [WORD(index * WORD_BITS)])
        yield builder.bitcast(address, _WEIGHTS.as_pointer()), lanes_of(builder, cells, index)


def _weights(builder: Any, address: Any, chosen: Any) -> Any:
    """A block's weights, with 0 for the cells that aren't chosen."""
    return builder.select(chosen, builder.load(address, align=4), _ZEROS)


def _repeat(builder: Any, weight: Any) -> Any:
    """A block in which every cell has that weight."""
    single = builder.insert_element(_ZEROS, builder.trunc(weight, _WEIGHT), _WEIGHT(0))
    return builder.shuffle_vector(single, _ZEROS, _ZEROS)


def _add(builder: Any, address: Any, weights: Any) -> None:
    builder.store(builder.add(builder.load(address, align=4), weights), address, align=4)


def _reduce(builder: Any, operation: str, vector: Any) -> Any:
    element = vector.type.element
    name = f"llvm.vector.reduce.{operation}.v{WORD_BITS}{element}"
    signature = ir.FunctionType(element, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [vector])


def _room(builder: Any, cells: Any) -> Any:
    """For a heat, with a margin of a block on both sides, so that neighbours can be read."""
    memory = stack_room(builder, _WEIGHT, cells.type.width + 2 * WORD_BITS)
    return builder.gep(memory, [WORD(WORD_BITS)])


def _fill(builder: Any, heat: Any, blocks: Iterable[Any], start: int = 0) -> None:
    for index, weights in enumerate(blocks):
        address = builder.gep(heat, [WORD(start + index * WORD_BITS)])
        builder.store(weights, builder.bitcast(address, _WEIGHTS.as_pointer()), align=4)


@primitive
def new_heat(board: BitboardType) -> Any:
    """Zeros for every cell. They live until the calling kernel returns."""

    def emit(builder: Any, cells: Any) -> Any:
        heat = _room(builder, cells)
        _fill(builder, heat, [_ZEROS] * board.words)
        return heat

    return types.CPointer(types.uint32), emit


@primitive
def add_weight(heat: Any, cells: BitboardType, weight: Any) -> Any:
    """Add `weight` to each of `cells`."""

    def emit(builder: Any, heat: Any, cells: Any, weight: Any) -> None:
        for address, chosen in _blocks(builder, heat, cells):
            _add(builder, address, builder.select(chosen, _repeat(builder, weight), _ZEROS))

    return types.none, outlined("add_weight", emit)


@primitive
def window_sums(heat: Any, cells: BitboardType, has_left: Any, has_right: Any, cols: Any) -> Any:
    """A new heat, which sums the weights of `cells` over the 3x3 window around each cell."""

    def emit(builder: Any, heat: Any, cells: Any, has_left: Any, has_right: Any, cols: Any) -> Any:
        def read(source: Any, offset: Any, among: Any) -> Iterator[Any]:
            blocks = _blocks(builder, builder.gep(source, [offset]), among)
            return (_weights(builder, *block) for block in blocks)

        def with_neighbours(source: Any, step: Any, lowers: Any, highers: Any) -> Any:
            lower = read(source, builder.neg(step), lowers)
            higher = read(source, step, highers)
            terms = zip(lower, read(source, WORD(0), every), higher, strict=True)
            sums = _room(builder, cells)
            _fill(builder, sums, (reduce(builder.add, block) for block in terms))
            return sums

        every = cells.type(-1)
        chosen = _room(builder, cells)
        with_margins = chain([_ZEROS], read(heat, WORD(0), cells), [_ZEROS])
        _fill(builder, chosen, with_margins, start=-WORD_BITS)
        # Add to each cell those above and below it, and then the sums to its left and right.
        columns = with_neighbours(chosen, cols, every, every)
        return with_neighbours(columns, WORD(1), has_left, has_right)

    return heat, emit


@primitive
def peak(heat: Any, cells: BitboardType) -> Any:
    """The highest weight among `cells`, or 0."""

    def emit(builder: Any, heat: Any, cells: Any) -> Any:
        best = _ZEROS
        for block in _blocks(builder, heat, cells):
            weights = _weights(builder, *block)
            best = builder.select(builder.icmp_unsigned(">", weights, best), weights, best)
        return builder.zext(_reduce(builder, "umax", best), WORD)

    return types.int64, outlined("peak", emit, WORD)


@primitive
def total(heat: Any, cells: BitboardType) -> Any:
    """The sum of the weights of `cells`, modulo 2**32."""

    def emit(builder: Any, heat: Any, cells: Any) -> Any:
        sums = _ZEROS
        for block in _blocks(builder, heat, cells):
            sums = builder.add(sums, _weights(builder, *block))
        return builder.zext(_reduce(builder, "add", sums), WORD)

    return types.int64, outlined("total", emit, WORD)


@primitive
def reaching(heat: Any, cells: BitboardType, weight: Any) -> Any:
    """Those of `cells` that have at least that weight."""

    def emit(builder: Any, heat: Any, cells: Any, weight: Any) -> Any:
        found = cells.type(0)
        for index, (address, _) in enumerate(_blocks(builder, heat, cells)):
            weights = builder.load(address, align=4)
            enough = builder.icmp_unsigned(">=", weights, _repeat(builder, weight))
            word = builder.zext(builder.bitcast(enough, WORD), cells.type)
            found = builder.or_(found, builder.shl(word, cells.type(index * WORD_BITS)))
        return builder.and_(found, cells)

    return cells, outlined("reaching", emit, ir.IntType(cells.words * WORD_BITS))


@primitive
def new_tally(board: BitboardType) -> Any:
    """As `new_heat`, but a byte for each cell, which is four times less to add to."""

    def emit(builder: Any, _cells: Any) -> Any:
        tally = stack_room(builder, _COUNTS.element, board.words * WORD_BITS)
        for address in _count_blocks(builder, tally, board):
            builder.store(_COUNTS(None), address)
        return tally

    return types.CPointer(types.uint8), emit


@primitive
def add_one(tally: Any, cells: BitboardType) -> Any:
    """Add 1 to the count of each of `cells`."""

    def emit(builder: Any, tally: Any, bits: Any) -> None:
        for index, address in enumerate(_count_blocks(builder, tally, cells)):
            ones = builder.zext(lanes_of(builder, bits, index), _COUNTS)
            builder.store(builder.add(builder.load(address), ones), address)

    return types.none, emit


@primitive
def add_tally(heat: Any, board: BitboardType, tally: Any, weight: Any) -> Any:
    """Add `weight` for each count."""

    def emit(builder: Any, heat: Any, cells: Any, tally: Any, weight: Any) -> None:
        sources = _count_blocks(builder, tally, board)
        for (address, _), source in zip(_blocks(builder, heat, cells), sources, strict=True):
            counts = builder.zext(builder.load(source), _WEIGHTS)
            _add(builder, address, builder.mul(counts, _repeat(builder, weight)))

    return types.none, outlined("add_tally", emit)


def _count_blocks(builder: Any, tally: Any, cells: BitboardType) -> Iterator[Any]:
    blocks = builder.bitcast(tally, _COUNTS.as_pointer())
    return (builder.gep(blocks, [WORD(index)]) for index in range(cells.words))
