"""Annotated classes as NumPy dtypes, and as structs that kernels read and write by field name.

numba's own records can't hold a set of cells by value, and copy themselves byte by byte.
"""

import hashlib
import operator
from functools import cache
from struct import Struct
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from salvo_gym.engine.native.arrays import Array, Item, Items
from salvo_gym.engine.native.bitboards import (
    WORD,
    Bitboard,
    BitboardType,
    bitboard_dtype,
    primitive,
)
from salvo_gym.engine.native.jit import jit

_ADDRESS = ir.IntType(8).as_pointer()
_CACHE_LINE = 64


@cache
def dtype_of(hint: Any, words: int = 0) -> np.dtype[Any]:
    """The dtype of a struct class or of one of its fields, with sets of `words` words.

    A field is `int`, `bool`, `Bitboard`, another struct, `Annotated[int, dtype]` or
    `Annotated[list[field], length]`.
    """
    if hint == Bitboard:
        return bitboard_dtype(words)
    if get_origin(hint) is Annotated:
        base, detail = get_args(hint)
        if get_origin(base) is list:
            return np.dtype((dtype_of(get_args(base)[0], words), (detail,)))
        scalar: np.dtype[Any] = np.dtype(detail)
        return scalar
    if hint in (int, bool):
        return np.dtype(np.int32 if hint is int else np.bool_)
    fields = get_type_hints(hint, include_extras=True)
    return np.dtype([(name, dtype_of(field, words)) for name, field in fields.items()], align=True)


def reader_of(flat: type) -> Struct:
    """Unpacks a struct of plain fields into a tuple, several times faster than NumPy does."""
    dtype = dtype_of(flat)
    return Struct("".join(dtype[name].char for name in dtype.names or ()))


class _PointerType(types.Type):
    def __init__(self, element: np.dtype[Any]) -> None:
        self.element = element
        digest = hashlib.sha256(str(element.descr).encode()).hexdigest()[:12]
        super().__init__(f"{type(self).__name__}{digest}")


class _StructType(_PointerType):
    """The address of one struct."""


class _ItemsType(_PointerType):
    """The address of an array's first item. Indexing is unchecked."""


@register_model(_StructType)
@register_model(_ItemsType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: _PointerType) -> None:
        super().__init__(manager, pointer, _ADDRESS)


def _kernel_type(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return _ItemsType(dtype.base)
    if dtype.names == ("words",):
        return BitboardType(dtype["words"].shape[0])
    if dtype.names:
        return _StructType(dtype)
    # Narrow integers load as int64, so that each kernel is compiled for one type only.
    return types.int64 if dtype.kind in "iu" and dtype.itemsize < 8 else from_dtype(dtype)


def _stored_type(dtype: np.dtype[Any]) -> Any:
    return _kernel_type(dtype) if dtype.names else from_dtype(dtype)


def _load(context: Any, builder: Any, dtype: np.dtype[Any], address: Any) -> Any:
    if isinstance(_kernel_type(dtype), _PointerType):
        return address
    stored = _stored_type(dtype)
    source = builder.bitcast(address, context.get_data_type(stored).as_pointer())
    value = context.unpack_value(builder, stored, source, align=1)
    return context.cast(builder, value, stored, _kernel_type(dtype))


def _store(
    context: Any, builder: Any, dtype: np.dtype[Any], address: Any, value: Any, kind: Any
) -> None:
    if isinstance(kind, _PointerType):
        cgutils.raw_memcpy(builder, address, value, WORD(dtype.itemsize), 1)
        return
    stored = _stored_type(dtype)
    target = builder.bitcast(address, context.get_data_type(stored).as_pointer())
    context.pack_value(builder, stored, context.cast(builder, value, kind, stored), target, align=1)


def _field(builder: Any, struct: Any, address: Any, name: str) -> tuple[np.dtype[Any], Any]:
    dtype, offset = struct.element.fields[name][:2]
    return dtype, builder.gep(address, [WORD(offset)])


def _item(context: Any, builder: Any, signature: Any, values: Any) -> tuple[np.dtype[Any], Any]:
    dtype = signature.args[0].element
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    return dtype, builder.gep(values[0], [builder.mul(index, WORD(dtype.itemsize))])


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct: Any, name: str) -> Any:
        return _kernel_type(struct.element[name]) if name in struct.element.names else None


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, struct: Any, address: Any, name: str) -> Any:
    return _load(context, builder, *_field(builder, struct, address, name))


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    struct, kind = signature.args
    _store(context, builder, *_field(builder, struct, values[0], name), values[1], kind)


@type_callable(operator.getitem)
def _type_get_item(_context: Any) -> Any:
    return lambda items, index: (
        _kernel_type(items.element) if isinstance(items, _ItemsType) else None
    )


@type_callable(operator.setitem)
def _type_set_item(_context: Any) -> Any:
    return lambda items, index, value: types.none if isinstance(items, _ItemsType) else None


@lower_builtin(operator.getitem, _ItemsType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _load(context, builder, *_item(context, builder, signature, values))


@lower_builtin(operator.setitem, _ItemsType, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    dtype, address = _item(context, builder, signature, values)
    _store(context, builder, dtype, address, values[2], signature.args[2])
    return context.get_dummy_value()


def _type_items(_context: Any, array: Any, row: Any) -> Any:
    if not isinstance(array, types.Array) or array.layout != "C":
        return None
    is_struct = isinstance(array.dtype, types.Record)
    element = array.dtype.dtype if is_struct else np.dtype(str(array.dtype))

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(source.strides, 0))
        return builder.gep(builder.bitcast(source.data, _ADDRESS), [offset])

    return _ItemsType(element)(array, types.int64), generate


if TYPE_CHECKING:

    def items(array: Array[Item], row: int) -> Items[Item]:
        """A contiguous array's items from `array[row]` on, flat and unchecked."""

else:
    items = intrinsic(_type_items)


@jit
def item(array: Array[Item], index: int) -> Item:
    """`array[index]`, as a struct."""
    return items(array, index)[0]


@primitive
def given_or(given: Any, default: Any) -> Any:
    """`default if given is None else given`, chosen as it compiles, so their types may differ."""
    if given is types.none:
        return default, lambda _builder, _given, value: value
    return given, lambda _builder, value, _default: value


@primitive
def prefetch(start: _PointerType, count: Any) -> Any:
    """Start bringing some structs or items into the processor's cache. Any address is safe."""

    def emit(builder: Any, address: Any, count: Any) -> None:
        flag = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [_ADDRESS, flag, flag, flag])
        fetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        to_write = flag(1)
        to_keep = flag(3)
        as_data = flag(1)
        size = builder.mul(count, WORD(start.element.itemsize))
        with cgutils.for_range_slice(builder, WORD(0), size, WORD(_CACHE_LINE)) as (offset, _):
            builder.call(fetch, [builder.gep(address, [offset]), to_write, to_keep, as_data])

    return types.none, emit
