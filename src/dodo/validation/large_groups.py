"""One claim is tested on one large group of rows here, without trying all their pairs."""

from dodo.claims.targets import SAME
from dodo.kernels.arrays import Int32Array, Int32Matrix, Ranks
from dodo.kernels.bits import int64
from dodo.kernels.compiling import inner_kernel
from dodo.validation.claim_tree import LEFT, RELATION, RIGHT
from dodo.validation.partitions import Partition, SplitScratch

_NEIGHBOURS_TRIED = 6  # most claims that fail do so on these
_BOTH_SIDES = 0b11  # a bit for the left column and one for the right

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
) -> tuple[int, int]:
    """Return two rows of the group that violate the claim, or -1 twice."""
    rows, low, high = partition.rows, partition.bounds[group], partition.bounds[group + 1]
    tally, values = scratch
    left, right, relation = tests[claim, LEFT], tests[claim, RIGHT], tests[claim, RELATION]
    sign = 1 if relation == SAME else -1
    varying = 0
    for index in range(low + 1, high):
        first, second = int64(rows[index - 1]), int64(rows[index])
        left_step = int64(ranks[first, left] - ranks[second, left])
        right_step = sign * (ranks[first, right] - ranks[second, right])
        if left_step * right_step < 0:
            return first, second
        varying |= (left_step != 0) | (right_step != 0) << 1
        if varying == _BOTH_SIDES and index > low + _NEIGHBOURS_TRIED:
            break
    if varying != _BOTH_SIDES:
        return -1, -1

    # The claim holds if no left value has a greater right value than the next left value's least.
    count = int64(0)
    for index in range(low, high):
        row = rows[index]
        value, right_value = ranks[row, left], sign * ranks[row, right]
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
