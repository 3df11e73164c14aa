"""Bit operations for kernels, on words of 64 bits and on lanes of 512.

A lane is a value like any number: `&`, `|`, `^` and `~` work on it, and it lives in vector registers.
LLVM splits it to fit whatever the processor has. Arrays of lanes have the shape (i, j, LANE_WORDS).
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

LANE_WORDS = 8
LANE_BITS = 64 * LANE_WORDS
CELLS_AT_ONCE = 16
ZERO = np.uint64(0)
ONE = np.uint64(1)
MIXER = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads the low bits over the high ones

# A literal or a narrower integer passed to a kernel would compile it once more.
signed: Callable[[Any], Any] = np.int64
# Indexing with this saves the test for a negative index, which counts in the tightest loops.
unsigned: Callable[[Any], Any] = np.uint32

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANE_WORDS)
_extending: Any = extending
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _extending.intrinsic


class _LaneType(types.Type):
    pass


_LANE = _LaneType("Lane")


@_extending.register_model(_LaneType)
class _LaneModel(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lane_type: Any) -> None:
        super().__init__(manager, lane_type, _VECTOR)


def _operation(result: Any, *arguments: Any, emit: Callable[..., Any]) -> Any:
    return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)


def _trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


def _address(context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any]) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, array_type, view, [*indices, _WORD(0)], boundscheck=context.enable_boundscheck
    )


@_intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return _operation(types.int64, types.uint64, emit=lambda builder, word: builder.ctpop(word))


@_intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    return _operation(types.int64, types.uint64, emit=_trailing_zeros)


@_intrinsic
def bit(typing: Any, position: Any) -> Any:
    """The bit for `position` within its word."""

    def emit(builder: Any, position: Any) -> Any:
        return builder.shl(_WORD(1), builder.and_(position, _WORD(63)))

    return _operation(types.uint64, types.int64, emit=emit)


@_intrinsic
def load_lane(typing: Any, array: Any, i: Any, j: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1:])
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _LANE(array, types.int64, types.int64), emit


@_intrinsic
def store_lane(typing: Any, array: Any, i: Any, j: Any, lane: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1:3])
        builder.store(values[3], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.int64, types.int64, _LANE), emit


@_intrinsic
def empty_lane(typing: Any) -> Any:
    return _operation(_LANE, emit=lambda builder: _VECTOR(None))


def _words_in_use(builder: Any, lane: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned("!=", lane, _VECTOR(None)), ir.IntType(LANE_WORDS))


@_intrinsic
def any_in_lane(typing: Any, lane: Any) -> Any:
    def emit(builder: Any, lane: Any) -> Any:
        return builder.icmp_unsigned("!=", _words_in_use(builder, lane), ir.IntType(LANE_WORDS)(0))

    return _operation(types.boolean, _LANE, emit=emit)


@_intrinsic
def first_in_lane(typing: Any, lane: Any) -> Any:
    """The position of the lowest bit of a lane that is not empty."""

    def emit(builder: Any, lane: Any) -> Any:
        word = _trailing_zeros(builder, builder.zext(_words_in_use(builder, lane), _WORD))
        within = _trailing_zeros(builder, builder.extract_element(lane, word))
        return builder.add(builder.shl(word, _WORD(6)), within)

    return _operation(types.int64, _LANE, emit=emit)


@_intrinsic
def prefetch_row(typing: Any, matrix: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, matrix, values[0], values[1:]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, to keep, data

    return types.void(matrix, types.int64), emit


@_intrinsic
def equal_cells(typing: Any, matrix: Any, first: Any, second: Any, start: Any) -> Any:
    """Which of CELLS_AT_ONCE int32 cells from column `start` on are equal in two rows; past the end, all."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, first, second, start = values
        cell = ir.IntType(32)
        cells = ir.VectorType(cell, CELLS_AT_ONCE)
        width = builder.extract_value(context.make_array(matrix)(context, builder, array).shape, 1)
        rest = builder.insert_element(cells(None), builder.trunc(builder.sub(width, start), cell), cell(0))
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
        return builder.zext(builder.bitcast(builder.icmp_signed("==", *rows), ir.IntType(CELLS_AT_ONCE)), _WORD)

    return types.uint64(matrix, types.int64, types.int64, types.int64), emit


def _define_operator(symbol: Any, arity: int, emit: Callable[..., Any]) -> None:
    def typer(*lanes: Any) -> Any:
        return _LANE if all(lane == _LANE for lane in lanes) else None

    typers = {1: lambda lane: typer(lane), 2: lambda left, right: typer(left, right)}
    _extending.type_callable(symbol)(lambda context: typers[arity])
    _extending.lower_builtin(symbol, *[_LANE] * arity)(_operation(_LANE, emit=emit)[1])


_define_operator(operator.and_, 2, ir.IRBuilder.and_)
_define_operator(operator.or_, 2, ir.IRBuilder.or_)
_define_operator(operator.xor, 2, ir.IRBuilder.xor)
_define_operator(operator.invert, 1, lambda builder, lane: builder.xor(lane, _VECTOR([-1] * LANE_WORDS)))
