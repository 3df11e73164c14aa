"""One claim is tested on one large group of rows here, without trying all their pairs."""

import numpy as np

from dodo.claims.targets import SAME
from dodo.kernels.arrays import CELLS_AT_ONCE, Int32Array, Int32Matrix, Int64Array, Ranks
from dodo.kernels.bits import ZERO, int64, lesser_cells, uint32
from dodo.kernels.compiling import inner_kernel
from dodo.validation.claim_tree import LEFT, RELATION, RIGHT
from dodo.validation.partitions import Partition, SplitScratch

_NEIGHBOURS_TRIED = 6  # most claims that fail do so on these
_BOTH_WAYS = 1 << CELLS_AT_ONCE | 1  # a column's steps: a bit if it ever falls, and one if it ever rises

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

    # It holds if a column is constant, or if the rows are in an order that sorts both.
    left_steps = _steps(ranks, int64(left), partition, group, steps)
    right_steps = _steps(ranks, int64(right), partition, group, steps)
    if not left_steps or not right_steps:
        return -1, -1
    if left_steps != _BOTH_WAYS and right_steps == (
        left_steps if relation == SAME else left_steps ^ _BOTH_WAYS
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
def _steps(ranks: Ranks, position: int, partition: Partition, group: int, steps: Int64Array) -> int:
    """Say which ways a column steps from one row of a group to the next. One pass serves its neighbours too."""
    entry, within = divmod(position, CELLS_AT_ONCE)
    if steps[entry] < 0:
        rows, rises, falls = partition.rows, ZERO, ZERO
        for index in range(partition.bounds[group] + 1, partition.bounds[group + 1]):
            first, second = int64(uint32(rows[np.uint64(index - 1)])), int64(uint32(rows[np.uint64(index)]))
            rises |= lesser_cells(ranks, first, second, position - within)
            falls |= lesser_cells(ranks, second, first, position - within)
        steps[entry] = int64(falls) << CELLS_AT_ONCE | int64(rises)
    return int(steps[entry] >> within & _BOTH_WAYS)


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
