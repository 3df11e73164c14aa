"""These aliases say which arrays a kernel takes. It is compiled for just those, and they must be contiguous."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ArrayType(NamedTuple):
    dtype: str
    dimensions: int
    is_read_only: bool = False  # the compiler then refuses a kernel that writes to it


Array = NDArray[Any]  # for code that is no kernel
BoolArray = Annotated[NDArray[np.bool_], ArrayType("bool", 1)]
Int8Array = Annotated[NDArray[np.int8], ArrayType("int8", 1)]
UInt8Array = Annotated[NDArray[np.uint8], ArrayType("uint8", 1)]
Int32Array = Annotated[NDArray[np.int32], ArrayType("int32", 1)]
Int64Array = Annotated[NDArray[np.int64], ArrayType("int64", 1)]
UInt64Array = Annotated[NDArray[np.uint64], ArrayType("uint64", 1)]
Int32Matrix = Annotated[NDArray[np.int32], ArrayType("int32", 2)]
Int64Matrix = Annotated[NDArray[np.int64], ArrayType("int64", 2)]
UInt32Matrix = Annotated[NDArray[np.uint32], ArrayType("uint32", 2)]
UInt64Matrix = Annotated[NDArray[np.uint64], ArrayType("uint64", 2)]
FloatMatrix = Annotated[NDArray[np.float64], ArrayType("float64", 2)]
Int32Cube = Annotated[NDArray[np.int32], ArrayType("int32", 3)]

# (row, position): each cell's place among its column's distinct values, from 0.
Ranks = Annotated[NDArray[np.int32], ArrayType("int32", 2, is_read_only=True)]
Words = UInt64Array  # a bit set, in which member i is bit i % 64 of word i // 64
WordRows = UInt64Matrix  # each row is such a set
# (i, j, VECTOR_WORDS): each (i, j) holds a vector of 512 bits.
Vectors = Annotated[NDArray[np.uint64], ArrayType("uint64", 3)]

VECTOR_WORDS = 8
CELLS_AT_ONCE = 16  # of a row of ranks, which fill a vector


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Allocate an array that begins where a cache line does. Kernels cannot call this."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
