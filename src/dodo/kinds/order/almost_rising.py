"""Under `within`, the most rows that can stay are a longest *almost increasing* subsequence (Elmasry, 2010).

Of the subsequences of each length, only the least maximum matters. These maxima form a multiset. A new value
joins it, and displaces the least one that is above the value's ceiling, if there is one.
"""

import numpy as np

from dodo.kernels.arrays import BoolArray, Int32Array, Int64Array
from dodo.kernels.bits import int64
from dodo.kernels.compiling import inner_kernel, kernel


def longest_almost_rising(values: Int64Array, ceilings: Int64Array) -> BoolArray:
    """Mark a longest subsequence in which no value is above the ceiling of a later one."""
    distinct, places = np.unique(values, return_inverse=True)
    leaves = 1 << len(distinct).bit_length()
    counts, kept = np.zeros(2 * leaves, np.int32), np.zeros(len(values), bool)
    limits = np.searchsorted(distinct, ceilings, "right") - 1
    _mark_almost_rising(places, limits, counts, np.empty(len(values), np.int32), kept)
    return kept


@inner_kernel
def _add(counts: Int32Array, value: int, change: int) -> None:
    """Change the count of a value. `counts` is a binary tree, in which a node sums its two children."""
    node = len(counts) // 2 + value
    while node:
        counts[node] += change
        node >>= 1


@inner_kernel
def _least_above(counts: Int32Array, limit: int) -> int:
    """Return the least value above `limit` that is in the multiset, or else the number of leaves."""
    leaves = len(counts) // 2
    node = leaves + limit
    while node > 1 and (node & 1 or not counts[node + 1]):
        node >>= 1
    if node == 1:
        return leaves
    node += 1
    while node < leaves:
        node = 2 * node + (counts[2 * node] == 0)
    return node - leaves


@kernel
def _mark_almost_rising(
    values: Int64Array, ceilings: Int64Array, counts: Int32Array, displaced: Int32Array, kept: BoolArray
) -> None:
    leaves = len(counts) // 2
    for index in range(len(values)):
        above = _least_above(counts, ceilings[index])
        displaced[index] = above
        _add(counts, values[index], int64(1))
        if above < leaves:
            _add(counts, above, int64(-1))
    greatest = leaves - 1
    while greatest and not counts[leaves + greatest]:
        greatest -= 1
    # Going back, a value is kept exactly if it added to the number of maxima up to the greatest allowed.
    for index in range(len(values) - 1, -1, -1):
        if values[index] <= greatest < displaced[index]:
            kept[index] = True
            greatest = min(greatest, ceilings[index])
