"""*Steps* say which columns rise and which fall from one row to another, so one comparison serves many claims.

The table's columns are taken CELLS_AT_ONCE at a time, as an *entry*. Its steps have a bit for each column that
rises, and above those a bit for each that falls.
"""

import numpy as np

from dodo.claims.claims import SAME
from dodo.kernels.arrays import CELLS_AT_ONCE, Ranks
from dodo.kernels.bits import int64, lesser_cells, uint32
from dodo.kernels.compiling import inner_kernel
from dodo.validation.partitions import Partition

_BOTH_WAYS = 1 << CELLS_AT_ONCE | 1


def entries_for(width: int) -> int:
    """Count the entries of a table with so many columns."""
    return -(-width // CELLS_AT_ONCE)


@inner_kernel
def pair_steps(ranks: Ranks, entry: int, partition: Partition, one: int, other: int) -> int:
    """Return the steps between the rows at two places of a partition."""
    first, second = (
        int64(uint32(partition.rows[np.uint64(one)])),
        int64(uint32(partition.rows[np.uint64(other)])),
    )
    start = entry * CELLS_AT_ONCE
    rises: int = int64(lesser_cells(ranks, first, second, start))
    falls: int = int64(lesser_cells(ranks, second, first, start))
    return falls << CELLS_AT_ONCE | rises


@inner_kernel
def group_steps(ranks: Ranks, entry: int, partition: Partition, group: int) -> int:
    """Return all the steps that occur from one row of a group to the next."""
    steps: int = int64(0)
    for index in range(partition.bounds[group] + 1, partition.bounds[group + 1]):
        steps |= pair_steps(ranks, entry, partition, index - 1, index)
    return steps


@inner_kernel
def is_in_order(left_steps: int, right_steps: int, left: int, right: int, relation: int) -> bool:
    """Say whether steps prove a target: a column is constant, or the rows are in an order that sorts both."""
    one = left_steps >> (left & CELLS_AT_ONCE - 1) & _BOTH_WAYS
    other = right_steps >> (right & CELLS_AT_ONCE - 1) & _BOTH_WAYS
    alike = other == (one if relation == SAME else one ^ _BOTH_WAYS)
    return (one == 0) | (other == 0) | ((one != _BOTH_WAYS) & alike)
