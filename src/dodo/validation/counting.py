"""These kernels count how many rows must go for a target to hold within some groups, as far as a limit."""

from typing import NamedTuple

import numpy as np

from dodo.claims.targets import FIXED, SAME, join_target, split_target
from dodo.kernels.arrays import Int32Array, Int32Matrix, Int64Array
from dodo.kernels.bits import int64, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.partitions import Partition
from dodo.validation.subsequence import extend_subsequence

_FEW_ROWS = 48  # up to here, insertion sort is used
_DIGIT_VALUES = 256


class RanksByColumn(NamedTuple):
    """These are the ranks of the search's columns, transposed, since a count reads just two of them."""

    ranks: Int32Matrix  # (place, row)
    distinct: Int64Array  # how many values the column at each place has
    places: Int64Array  # where each of the search's columns is among those


class CountScratch(NamedTuple):
    """This is the working space for counting violations."""

    keys: Int64Array  # a sort key for each row of a group
    spare: Int64Array  # as long as `keys`
    tally: Int32Array  # a count for each value of a column or of a digit, all zero between uses

    @classmethod
    def with_room(cls, distinct: int, rows: int) -> "CountScratch":
        tally = np.zeros(max(_DIGIT_VALUES, distinct), np.int32)
        return cls(np.empty(rows, np.int64), np.empty(rows, np.int64), tally)


@kernel
def count_violations(
    table: RanksByColumn,
    target: int,
    partition: Partition,
    first: int,
    last: int,
    limit: int,
    scratch: CountScratch,
) -> int:
    """Count the fewest rows to remove from the groups in `range(first, last)` so that the target holds.

    If that is more than `limit`, return just some greater number.
    """
    by_column, distinct, places = table
    left, right, relation = split_target(target)
    target = join_target(int64(places[left]), int64(places[right]), relation)
    rows, bounds = partition
    keys, spare, tally = scratch
    if (
        bounds[last] - bounds[first] > limit
        and _disjoint_conflicts(by_column, target, partition, first, last, limit) > limit
    ):
        return limit + 1
    left, right, relation = split_target(target)
    top = distinct[right] - 1
    shift = 0
    while top >> shift:
        shift += 1
    removed = 0
    for group in range(first, last):
        start, size = bounds[group], bounds[group + 1] - bounds[group]
        kept: int = int64(0)
        if relation == FIXED:
            for index in range(size):
                value = keys[index] = by_column[left, uint32(rows[start + index])]
                tally[uint32(value)] += 1
                kept = max(kept, tally[uint32(value)])
            for index in range(size):
                tally[uint32(keys[index])] = 0
        else:
            for index in range(size):
                row = uint32(rows[start + index])
                right_value = by_column[right, row] if relation == SAME else top - by_column[right, row]
                keys[index] = int64(by_column[left, row]) << shift | right_value
            sort_keys(keys, size, distinct[left] << shift, spare, tally)
            for index in range(size):
                kept = max(kept, extend_subsequence(spare, kept, keys[index] & ((1 << shift) - 1)))
        removed += size - kept
        if removed > limit:
            break
    return removed


@inner_kernel
def _disjoint_conflicts(
    by_column: Int32Matrix, target: int, partition: Partition, first: int, last: int, limit: int
) -> int:
    """Return a lower bound on the violations, which shows most failures without any sorting.

    Pairs of rows that conflict and share no row each cost one removal.
    """
    left, right, relation = split_target(target)
    rows, bounds = partition
    sign = -1 if relation == SAME else 1
    conflicts: int = 0
    for group in range(first, last):
        start, half = bounds[group], (bounds[group + 1] - bounds[group]) >> 1
        for index in range(start, start + half):
            one, other = uint32(rows[np.uint64(index)]), uint32(rows[np.uint64(index + half)])
            left_step = int64(by_column[left, one] - by_column[left, other])
            conflicts += sign * left_step * (by_column[right, one] - by_column[right, other]) > 0
            if conflicts > limit:
                return limit + 1
    return conflicts


@inner_kernel
def sort_keys(keys: Int64Array, size: int, above: int, spare: Int64Array, tally: Int32Array) -> None:
    """Sort `keys[:size]`, which are less than `above`. Many keys get a radix sort, a byte at a time."""
    if size <= _FEW_ROWS:
        for index in range(1, size):
            key, place = keys[index], index
            while place and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    shift = 0
    while (above - 1) >> shift:
        for index in range(size):
            tally[keys[index] >> shift & 255] += 1
        total = 0
        for digit in range(_DIGIT_VALUES):
            tally[digit], total = total, total + tally[digit]
        for index in range(size):
            digit = keys[index] >> shift & 255
            spare[uint32(tally[digit])] = keys[index]
            tally[digit] += 1
        for index in range(size):
            keys[index] = spare[index]
        for digit in range(_DIGIT_VALUES):
            tally[digit] = 0
        shift += 8
