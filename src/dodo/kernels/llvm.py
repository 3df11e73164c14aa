"""These functions emit the machine instructions for the operations that `bits.py` defines and documents.

Each is a Numba intrinsic: it takes the types of a call's arguments, and returns a signature and a function that
emits LLVM's code for it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.core.errors import TypingError

from dodo.kernels.arrays import CELLS_AT_ONCE, VECTOR_WORDS

_WORD = ir.IntType(64)
_VECTOR_IR = ir.VectorType(_WORD, VECTOR_WORDS)
_extending: Any = extending


class _VectorType(types.Type):
    """The type that Numba gives to a vector."""


_VECTOR = _VectorType("Vector")


@_extending.register_model(_VectorType)
class _VectorModel(_extending.models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba to hold a vector as one LLVM value."""

    def __init__(self, manager: Any, vector_type: Any) -> None:
        super().__init__(manager, vector_type, _VECTOR_IR)


def _operation(result: Any, *arguments: Any, emit: Callable[..., Any]) -> Any:
    """Return the signature and emitter of an intrinsic that needs only its arguments' values."""
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


def _trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


def _address(context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any]) -> Any:
    """Emit the address of `array[*indices, 0]`."""
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, array_type, view, [*indices, _WORD(0)], boundscheck=context.enable_boundscheck
    )


def count_bits(typing: Any, word: Any) -> Any:
    return _operation(types.int64, types.uint64, emit=lambda builder, word: builder.ctpop(word))


def lowest_bit(typing: Any, word: Any) -> Any:
    return _operation(types.int64, types.uint64, emit=_trailing_zeros)


def bit_length(typing: Any, number: Any) -> Any:
    def emit(builder: Any, number: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(number, ir.IntType(1)(0)))

    return _operation(types.int64, types.int64, emit=emit)


def bit(typing: Any, member: Any) -> Any:
    def emit(builder: Any, member: Any) -> Any:
        return builder.shl(_WORD(1), builder.and_(member, _WORD(63)))

    return _operation(types.uint64, types.int64, emit=emit)


def load_vector(typing: Any, array: Any, i: Any, j: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1:])
        return builder.load(builder.bitcast(address, _VECTOR_IR.as_pointer()), align=8)

    return _VECTOR(array, types.int64, types.int64), emit


def store_vector(typing: Any, array: Any, i: Any, j: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1:3])
        builder.store(values[3], builder.bitcast(address, _VECTOR_IR.as_pointer()), align=8)

    return types.void(array, types.int64, types.int64, _VECTOR), emit


def empty_vector(typing: Any) -> Any:
    return _operation(_VECTOR, emit=lambda builder: _VECTOR_IR(None))


def _words_in_use(builder: Any, vector: Any) -> Any:
    """Emit an integer with a bit for each word of the vector that is not zero."""
    return builder.bitcast(builder.icmp_unsigned("!=", vector, _VECTOR_IR(None)), ir.IntType(VECTOR_WORDS))


def any_in_vector(typing: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return builder.icmp_unsigned("!=", _words_in_use(builder, vector), ir.IntType(VECTOR_WORDS)(0))

    return _operation(types.boolean, _VECTOR, emit=emit)


def first_in_vector(typing: Any, vector: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        word = _trailing_zeros(builder, builder.zext(_words_in_use(builder, vector), _WORD))
        within = _trailing_zeros(builder, builder.extract_element(vector, word))
        return builder.add(builder.shl(word, _WORD(6)), within)

    return _operation(types.int64, _VECTOR, emit=emit)


def prefetch_row(typing: Any, matrix: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, matrix, values[0], values[1:])
        width = builder.extract_value(context.make_array(matrix)(context, builder, values[0]).shape, 1)
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for cell in (first, builder.gep(first, [builder.sub(width, _WORD(1))])):
            address = builder.bitcast(cell, cgutils.voidptr_t)
            builder.call(function, [address, flag(0), flag(2), flag(1)])  # to read, second level, data

    return types.void(matrix, types.int64), emit


def equal_cells(typing: Any, matrix: Any, first: Any, second: Any, start: Any) -> Any:
    return _compare_cells("!=", matrix)


def lesser_cells(typing: Any, matrix: Any, first: Any, second: Any, start: Any) -> Any:
    return _compare_cells("<", matrix)


def _compare_cells(comparison: str, matrix: Any) -> Any:
    # The loads below read the row as adjacent int32 cells, and would compare garbage in any other array.
    if matrix != types.Array(types.int32, 2, "C") and matrix != types.Array(types.int32, 2, "C", readonly=True):
        raise TypingError(f"cells are compared in a C-contiguous matrix of int32, not {matrix}")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, first, second, wanted = values
        cell = ir.IntType(32)
        cells = ir.VectorType(cell, CELLS_AT_ONCE)
        width = builder.extract_value(context.make_array(matrix)(context, builder, array).shape, 1)
        # Even a masked load waits for every cache line that it covers, so it ends with the row where it can.
        start = builder.sub(width, _WORD(CELLS_AT_ONCE))
        start = builder.select(builder.icmp_signed("<", start, _WORD(0)), _WORD(0), start)
        start = builder.select(builder.icmp_signed("<", start, wanted), start, wanted)
        rest = builder.insert_element(cells(None), builder.trunc(width, cell), cell(0))
        inside = builder.icmp_signed(
            "<", cells([*range(CELLS_AT_ONCE)]), builder.shuffle_vector(rest, rest, cells(None))
        )
        shape = ir.FunctionType(cells, [cells.as_pointer(), cell, inside.type, cells])
        load = cgutils.get_or_insert_function(builder.module, shape, f"llvm.masked.load.v{CELLS_AT_ONCE}i32.p0")
        addresses = (
            builder.gep(_address(context, builder, matrix, array, [row]), [start]) for row in (first, second)
        )
        rows = (
            builder.call(load, [builder.bitcast(at, cells.as_pointer()), cell(4), inside, cells(None)])
            for at in addresses
        )
        compared = builder.bitcast(builder.icmp_signed(comparison, *rows), ir.IntType(CELLS_AT_ONCE))
        bits = builder.lshr(builder.zext(compared, _WORD), builder.sub(wanted, start))
        return builder.xor(bits, _WORD((1 << CELLS_AT_ONCE) - 1)) if comparison == "!=" else bits

    return types.uint64(matrix, types.int64, types.int64, types.int64), emit


def _define_operator(symbol: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Make one of Python's operators work on vectors in kernels."""

    def typer(*vectors: Any) -> Any:
        return _VECTOR if all(vector == _VECTOR for vector in vectors) else None

    typers = {1: lambda vector: typer(vector), 2: lambda left, right: typer(left, right)}
    _extending.type_callable(symbol)(lambda context: typers[arity])
    _extending.lower_builtin(symbol, *[_VECTOR] * arity)(_operation(_VECTOR, emit=emit)[1])


_define_operator(operator.and_, 2, ir.IRBuilder.and_)
_define_operator(operator.or_, 2, ir.IRBuilder.or_)
_define_operator(operator.xor, 2, ir.IRBuilder.xor)
_define_operator(
    operator.invert, 1, lambda builder, vector: builder.xor(vector, _VECTOR_IR([-1] * VECTOR_WORDS))
)
