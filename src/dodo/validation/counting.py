"""Counts how many rows must go for a target to hold within one group."""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, SAME, split_target
from dodo.kernels.arrays import Int32Array, Int64Array, Ranks
from dodo.kernels.bits import ONE, bit_length, int64, lowest_bit, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.validation.partitions import Partition
from dodo.validation.subsequence import extend_subsequence

_FEW_ROWS = 48  # up to here, insertion sort is used
_DIGIT_VALUES = 256
_FEW_CELLS = 1 << 14  # pairs of values of two columns, up to which rows are tallied instead of sorted


class CountTable(NamedTuple):
    """The ranks, with the arrays of `ColumnClasses` that counting needs."""

    ranks: Ranks
    positions: Int64Array  # as in `ColumnClasses`
    stand_ins: Int64Array  # likewise
    distinct: Int64Array  # likewise


class CountScratch(NamedTuple):
    """The working space for counting violations."""

    keys: Int64Array  # a sort key for each row of a group
    spare: Int64Array  # as long as `keys`
    tally: Int32Array  # a count for each value of a column, of a digit or of a cell, all zero between uses

    @classmethod
    def with_room(cls, distinct: int, rows: int) -> "CountScratch":
        tally, rows = np.zeros(max(2 * _FEW_CELLS, distinct), np.int32), max(rows, 2 * _FEW_CELLS // 64)
        return cls(np.empty(rows, np.int64), np.empty(rows, np.int64), tally)


@kernel
def removed_from(
    table: CountTable, target: int, partition: Partition, group: int, scratch: CountScratch
) -> int:
    """Count the fewest rows to remove from one group so that the target holds."""
    ranks, positions, _, distinct = table
    left_column, right_column, relation = split_target(target)
    left, right = uint32(positions[left_column]), uint32(positions[right_column])
    keys, spare, tally = scratch
    start = partition.bounds[np.uint64(group)]
    size = partition.bounds[np.uint64(group + 1)] - start
    if relation != FIXED and distinct[left_column] * distinct[right_column] <= min(_FEW_CELLS, 256 * size):
        return int(size - _kept_by_cells(table, target, partition.rows[start : start + size], scratch))
    top = distinct[right_column] - 1
    shift, differences = bit_length(top), 0
    for index in range(size):
        row = uint32(partition.rows[np.uint64(start + index)])
        value = ranks[row, right] if relation == SAME else top - ranks[row, right]
        keys[index] = value if relation == FIXED else int64(ranks[row, left]) << shift | value
        differences |= keys[index] ^ keys[0]
    values = (1 << shift) - 1
    kept: int = int64(0)
    if relation == FIXED:
        for index in range(size):
            tally[uint32(keys[index])] += 1
            kept = max(kept, tally[uint32(keys[index])])
        for index in range(size):
            tally[uint32(keys[index])] = 0
    elif not differences & values or differences <= values:
        kept = size
    else:
        sort_keys(keys, size, differences + 1, spare, tally)
        for index in range(size):
            kept = max(kept, extend_subsequence(spare, kept, keys[index] & values))
    return int(size - kept)


@inner_kernel
def _kept_by_cells(table: CountTable, target: int, rows: Int32Array, scratch: CountScratch) -> int:
    """Count the most rows that can stay for `~`, from how many are in each *cell*, or pair of values."""
    ranks, positions, _, distinct = table
    keys, spare, tally = scratch
    wide, narrow, relation = split_target(target)
    if distinct[wide] < distinct[narrow]:
        wide, narrow = narrow, wide
    left, right = uint32(positions[wide]), uint32(positions[narrow])
    shift = bit_length(distinct[narrow] - 1)
    values = (1 << shift) - 1
    flip = 0 if relation == SAME else values
    cells = 0
    for row in rows:
        key = uint32(ranks[uint32(row), left] << shift | ranks[uint32(row), right] ^ flip)
        keys[uint32(cells)] = key
        cells += tally[key] == 0
        tally[key] += 1
    # A bit set of the cells, in `spare`, gives them in order.
    words = (distinct[wide] << shift) + 63 >> 6
    for word in range(words):
        spare[word] = 0
    lowest, highest = values, 0
    for cell in range(cells):
        spare[uint32(keys[cell] >> 6)] |= 1 << (keys[cell] & 63)
        lowest, highest = min(lowest, keys[cell] & values), max(highest, keys[cell] & values)
    best = keys  # for each value of the narrow column, the most rows so far that can stay and do not exceed it
    for value in range(lowest, highest + 1):
        best[uint32(value)] = 0
    for word in range(words):
        rest = np.uint64(spare[word])
        while rest:
            key = uint32(64 * word + lowest_bit(rest))
            rest &= rest - ONE
            kept = best[uint32(key & values)] + tally[key]
            tally[key] = 0
            for value in range(key & values, highest + 1):
                if best[uint32(value)] >= kept:
                    break
                best[uint32(value)] = kept
    return int(best[highest])


@inner_kernel
def sort_keys(keys: Int64Array, size: int, above: int, spare: Int64Array, tally: Int32Array) -> None:
    """Sort `keys[:size]`, whose differing bits are less than `above`. Many keys get a radix sort."""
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
