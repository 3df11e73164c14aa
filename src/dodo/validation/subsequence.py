"""The most rows that can stay, if their values must never fall, are a longest non-decreasing subsequence."""

from array import array
from bisect import bisect_right

import numpy as np

from dodo.kernels.arrays import BoolArray, Int32Array, Int64Array
from dodo.kernels.bits import int64
from dodo.kernels.compiling import inner_kernel, kernel


def longest_non_decreasing(values: Int64Array, uses_kernel: bool = True) -> BoolArray:
    """Mark the values of one longest non-decreasing subsequence.

    Without the kernel it takes a third of a second for a million values, and spares Numba's start and memory.
    """
    lengths, kept = np.empty(len(values), np.int32), np.zeros(len(values), bool)
    if uses_kernel:
        _mark_longest(values, np.empty_like(values), lengths, kept)
        return kept
    tails, ends = array("q"), lengths.data
    for index, value in enumerate(values.data):
        place = ends[index] = bisect_right(tails, value)
        if place == len(tails):
            tails.append(value)
        else:
            tails[place] = value
    wanted = len(tails) - 1
    for index in reversed(range(len(values))):
        if ends[index] == wanted:
            kept[index], wanted = True, wanted - 1
    return kept


@inner_kernel
def extend_subsequence(tails: Int64Array, longest: int, value: int) -> int:
    """Take in the next value, and return the length of the longest subsequence that ends in it.

    `tails[i]` is the least last value of a subsequence of length i + 1, for i below `longest`.
    """
    low = longest
    if longest and value < tails[longest - 1]:
        low, span = 0, longest
        while span > 1:
            half = span >> 1
            if tails[np.uint64(low + half - 1)] <= value:
                low += half
            span -= half
    tails[low] = value
    return low + 1


@kernel
def _mark_longest(values: Int64Array, tails: Int64Array, lengths: Int32Array, kept: BoolArray) -> None:
    longest: int = int64(0)
    for index in range(len(values)):
        lengths[index] = extend_subsequence(tails, longest, values[index])
        longest = max(longest, lengths[index])
    for index in range(len(values) - 1, -1, -1):
        if lengths[index] == longest:
            kept[index] = True
            longest -= 1
