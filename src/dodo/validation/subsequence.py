"""The fewest rows to remove so that values never fall: those outside a longest non-decreasing subsequence."""

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.bits import signed
from dodo.kernels.compiling import inner_kernel, kernel


def longest_rise(values: Array) -> Array:
    """Marks one such subsequence."""
    lengths, kept = np.empty(len(values), np.int32), np.zeros(len(values), bool)
    _mark_longest_rise(values, np.empty_like(values), lengths, kept)
    return kept


@inner_kernel
def extend_rise(tails: Array, longest: int, value: int) -> int:
    """`tails[i]` is the least end of a subsequence of length i + 1. Returns the length that ends in `value`."""
    low = longest
    if longest and value < tails[longest - 1]:
        low, span = 0, longest
        while span > 1:
            half = span >> 1
            low += half * (tails[np.uint64(low + half - 1)] <= value)
            span -= half
    tails[low] = value
    return low + 1


@kernel
def _mark_longest_rise(values: Array, tails: Array, lengths: Array, kept: Array) -> None:
    longest: int = signed(0)
    for index in range(len(values)):
        lengths[index] = extend_rise(tails, longest, values[index])
        longest = max(longest, lengths[index])
    for index in range(len(values) - 1, -1, -1):
        if lengths[index] == longest:
            kept[index] = True
            longest -= 1
