"""Bitboards, which are sets of cells as wide integers: bit `row * cols + col` stands for that cell.

In a kernel a set is one machine integer of 128 bits, or of 704 for large boards, and takes
`& | ^ ~ << >>`, `==` and a truth test just as a Python int does.
"""

import operator
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Bitboard: TypeAlias = Annotated[int, "cells"]

WORD_BITS = 64
WORD = ir.IntType(WORD_BITS)


def words_for(cell_count: int) -> int:
    """Each width is compiled apart, so there are just two: the usual boards, and 26x26."""
    return 2 if cell_count <= 2 * WORD_BITS else 11


def bitboard_dtype(words: int) -> np.dtype[np.void]:
    return np.dtype([("words", np.uint64, (words,))], align=True)


class BitboardType(types.Type):
    def __init__(self, words: int) -> None:
        self.words = words
        super().__init__(f"Bitboard{words}")


@register_model(BitboardType)
class _BitboardModel(models.PrimitiveModel):
    def __init__(self, manager: Any, cells: BitboardType) -> None:
        super().__init__(manager, cells, ir.IntType(WORD_BITS * cells.words))


def primitive(define: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """Turn `define(*types) -> (result type, emit(builder, *values))` into a kernel function."""

    def typer(_context: Any, *arguments: Any) -> Any:
        # numba gives the arguments' types either one by one, or already as one tuple.
        packed = arguments[0] if isinstance(arguments[0], types.StarArgTuple) else arguments
        result, emit = define(*map(types.unliteral, packed))

        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            operands = []
            for position, kind in enumerate(packed):
                operand = builder.extract_value(values[0], position)
                if isinstance(kind, types.Integer):
                    operand = context.cast(builder, operand, kind, types.int64)
                operands.append(operand)
            value = emit(builder, *operands)
            return context.get_dummy_value() if result is types.none else value

        return result(types.StarArgTuple.from_types(packed)), generate

    typer.__name__ = define.__name__
    return intrinsic(typer)


def outlined(name: str, emit: Callable[..., Any], result: Any = None) -> Callable[..., Any]:
    """Emit a call to one shared copy of `emit`'s code. Long code compiles much faster this way."""

    def call(builder: Any, *values: Any) -> Any:
        kinds = [value.type for value in values]
        signature = ir.FunctionType(result or ir.VoidType(), kinds)
        unique = ".".join(["salvo", name, *map(str, kinds)])
        function = cgutils.get_or_insert_function(builder.module, signature, unique)
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            body = ir.IRBuilder(function.append_basic_block())
            value = emit(body, *function.args)
            if result:
                body.ret(value)
            else:
                body.ret_void()
        return builder.call(function, values)

    return call


def stack_room(builder: Any, element: Any, length: int) -> Any:
    """Memory that lives until the calling kernel returns."""
    with builder.goto_entry_block():
        memory = builder.alloca(element, size=length)
        memory.align = 64
    return memory


def word_of(builder: Any, cells: Any, index: int) -> Any:
    return builder.trunc(builder.lshr(cells, cells.type(WORD_BITS * index)), WORD)


def lanes_of(builder: Any, cells: Any, index: int) -> Any:
    """One word of a set as a vector of 64 booleans."""
    return builder.bitcast(word_of(builder, cells, index), ir.VectorType(ir.IntType(1), WORD_BITS))


@primitive
def count(cells: BitboardType) -> Any:
    """The number of cells in a set."""
    return types.int64, lambda builder, bits: builder.trunc(builder.ctpop(bits), WORD)


@primitive
def first(cells: BitboardType) -> Any:
    """The lowest cell of a set that isn't empty."""

    def emit(builder: Any, bits: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)
        return builder.trunc(builder.cttz(bits, zero_is_undefined), WORD)

    return types.int64, emit


@primitive
def without_first(cells: BitboardType) -> Any:
    """The set without its lowest cell."""
    return cells, lambda builder, bits: builder.and_(bits, builder.sub(bits, bits.type(1)))


@primitive
def kept(cells: BitboardType, condition: Any) -> Any:
    """The set if `condition` holds, or else no cells, with no branch for the processor to guess."""

    def emit(builder: Any, bits: Any, flag: Any) -> Any:
        return builder.and_(bits, builder.sext(cgutils.is_true(builder, flag), bits.type))

    return cells, emit


def _define_operator(function: Any, operand: Any, emit: Callable[..., Any], *, test: bool) -> None:
    """Teach numba `function(cells)`, or `function(cells, operand)` if there is an operand type."""

    def result_type(cells: Any) -> Any:
        if not isinstance(cells, BitboardType):
            return None
        return types.boolean if test else cells

    def unary(_context: Any) -> Any:
        return lambda cells: result_type(cells)

    def binary(_context: Any) -> Any:
        return lambda cells, other: result_type(cells) if isinstance(other, operand) else None

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return emit(builder, *values)

    type_callable(function)(binary if operand else unary)
    lower_builtin(function, BitboardType, *([operand] if operand else []))(generate)


def _shift(direction: str) -> Callable[..., Any]:
    return lambda builder, bits, by: getattr(builder, direction)(bits, builder.zext(by, bits.type))


def _compare(relation: str) -> Callable[..., Any]:
    """Compare a set with another, or else with the empty set."""

    def emit(builder: Any, bits: Any, other: Any = None) -> Any:
        return builder.icmp_unsigned(relation, bits, bits.type(0) if other is None else other)

    return emit


for _functions, _operand, _emit in [
    ((operator.and_, operator.iand), BitboardType, ir.IRBuilder.and_),
    ((operator.or_, operator.ior), BitboardType, ir.IRBuilder.or_),
    ((operator.xor, operator.ixor), BitboardType, ir.IRBuilder.xor),
    ((operator.lshift, operator.ilshift), types.Integer, _shift("shl")),
    ((operator.rshift, operator.irshift), types.Integer, _shift("lshr")),
    ((operator.invert,), None, ir.IRBuilder.not_),
]:
    for _function in _functions:
        _define_operator(_function, _operand, _emit, test=False)
_define_operator(operator.eq, BitboardType, _compare("=="), test=True)
_define_operator(operator.not_, None, _compare("=="), test=True)
_define_operator(bool, None, _compare("!="), test=True)
