"""These aliases say what the arrays that kernels take must hold.

Numba ignores annotations, and compiles a kernel once more for each new dtype, layout or read-only array. So
callers pass exactly these types, contiguous.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BoolArray = NDArray[np.bool_]
Int8Array = NDArray[np.int8]
UInt8Array = NDArray[np.uint8]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
UInt64Array = NDArray[np.uint64]

Ranks = Int32Array  # (row, position): each cell's place among its column's distinct values, from 0
Words = UInt64Array  # the last axis is a bit set, in which member i is bit i % 64 of word i // 64
Vectors = UInt64Array  # (i, j, VECTOR_WORDS): each (i, j) holds a vector of 512 bits
