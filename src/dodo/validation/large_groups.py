"""Tests one claim on one large group of rows, without trying all their pairs."""

import numpy as np

from dodo.claims.claims import SAME
from dodo.kernels.arrays import CELLS_AT_ONCE, Int32Array, Int32Matrix, Int64Array, Ranks
from dodo.kernels.bits import int64, uint32
from dodo.kernels.compiling import inner_kernel
from dodo.validation.claim_tree import LEFT, RELATION, RIGHT
from dodo.validation.partitions import Partition, SplitScratch
from dodo.validation.steps import group_steps, is_in_order

_NEIGHBOURS_TRIED = 6  # most claims that fail do so on these

# `extremes` has these fields for each left value: the least and the greatest right value, and a row with each.
_LEAST, _LEAST_ROW, _GREATEST, _GREATEST_ROW = range(4)
EXTREME_FIELDS = 4


@inner_kernel
def violating_rows(
    ranks: Ranks,
    tests: Int32Matrix,
    claim: int,
    partition: Partition,
    group: int,
    scratch: SplitScratch,
    extremes: Int32Matrix,
    steps: Int64Array,
) -> tuple[int, int]:
    """Return two rows of the group that violate the claim, or -1 twice.

    The claims on one group share `steps`, which has an entry for every CELLS_AT_ONCE columns and begins as -1.
    """
    rows, low, high = partition.rows, partition.bounds[group], partition.bounds[group + 1]
    tally, values = scratch
    left, right, relation = uint32(tests[claim, LEFT]), uint32(tests[claim, RIGHT]), tests[claim, RELATION]
    sign = 1 if relation == SAME else -1
    for index in range(low + 1, min(high, low + _NEIGHBOURS_TRIED)):
        first, second = uint32(rows[np.uint64(index - 1)]), uint32(rows[np.uint64(index)])
        left_step = int64(ranks[first, left] - ranks[second, left])
        if left_step * sign * (ranks[first, right] - ranks[second, right]) < 0:
            return int64(first), int64(second)

    for entry in (left // CELLS_AT_ONCE, right // CELLS_AT_ONCE):
        if steps[entry] < 0:
            steps[entry] = group_steps(ranks, int64(entry), partition, group)
    if is_in_order(
        steps[left // CELLS_AT_ONCE], steps[right // CELLS_AT_ONCE], int64(left), int64(right), int64(relation)
    ):
        return -1, -1

    # The claim holds if no left value has a greater right value than the next left value's least.
    count = int64(0)
    for index in range(low, high):
        row = uint32(rows[np.uint64(index)])
        value, right_value = uint32(ranks[row, left]), sign * ranks[row, right]
        new = tally[value] == 0
        if new:
            tally[value], values[count] = 1, value
            count += 1
        if new or right_value < extremes[value, _LEAST]:
            extremes[value, _LEAST], extremes[value, _LEAST_ROW] = right_value, row
        if new or right_value > extremes[value, _GREATEST]:
            extremes[value, _GREATEST], extremes[value, _GREATEST_ROW] = right_value, row
    _sort_marked(values, count, tally)
    for index in range(1, count):
        if extremes[values[index - 1], _GREATEST] > extremes[values[index], _LEAST]:
            return int64(extremes[values[index - 1], _GREATEST_ROW]), int64(extremes[values[index], _LEAST_ROW])
    return -1, -1


@inner_kernel
def _sort_marked(values: Int32Array, count: int, marks: Int32Array) -> None:
    """Sort `values[:count]`, which are distinct and marked, and clear their marks."""
    least, greatest = values[0], values[0]
    for index in range(count):
        least, greatest = min(least, values[index]), max(greatest, values[index])
    if greatest - least < 32 * count:
        index = 0
        for value in range(least, greatest + 1):
            values[index] = value
            index += marks[value]
    else:
        gap = count
        while gap > 1:  # Shell's sort: NumPy's takes seconds to compile
            gap = max(1, gap * 5 // 12) | 1
            for index in range(gap, count):
                value, place = values[index], index
                while place >= gap and values[place - gap] > value:
                    values[place] = values[place - gap]
                    place -= gap
                values[place] = value
    for index in range(count):
        marks[values[index]] = 0
