"""Counts how many rows must go for a target to hold within some groups, as far as a limit."""

from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, SAME, split_target
from dodo.kernels.arrays import CELLS_AT_ONCE, Int32Array, Int64Array, Int64Matrix, Ranks, UInt32Matrix
from dodo.kernels.bits import bit_length, int64, uint32
from dodo.kernels.compiling import inner_kernel
from dodo.validation.partitions import Partition, SplitScratch, split_group
from dodo.validation.steps import entries_for, group_steps, is_in_order, pair_steps
from dodo.validation.subsequence import extend_subsequence

_FEW_ROWS = 48  # up to here, insertion sort is used
_DIGIT_VALUES = 256


class CountTable(NamedTuple):
    """The ranks, with the arrays of `ColumnClasses` that counting needs."""

    ranks: Ranks
    positions: Int64Array  # as in `ColumnClasses`
    stand_ins: Int64Array  # likewise
    distinct: Int64Array  # likewise


class SharedScratch(NamedTuple):
    """Working space that all counts on one range of groups share. Its steps are computed on first use."""

    of_pairs: UInt32Matrix  # (entry, pair): the steps of pairs that share no row
    of_groups: UInt32Matrix  # (entry, group)
    filled: Int64Matrix  # (0 for pairs or 1 for groups, entry): how many there are; set to -1 for other groups
    split: SplitScratch
    pieces: Partition
    finer_pieces: Partition

    @classmethod
    def with_room(cls, rows: int, width: int, tally: Int32Array) -> "SharedScratch":
        of_pairs, of_groups = np.empty((2, entries_for(width), rows // 2 + 1), np.uint32)
        filled, split = (
            np.empty((2, entries_for(width)), np.int64),
            SplitScratch(tally, np.empty(rows, np.int32)),
        )
        return cls(of_pairs, of_groups, filled, split, Partition.with_room(rows), Partition.with_room(rows))


class CountScratch(NamedTuple):
    """The working space for counting violations."""

    keys: Int64Array  # a sort key for each row of a group
    spare: Int64Array  # as long as `keys`
    tally: Int32Array  # a count for each value of a column or of a digit, all zero between uses

    @classmethod
    def with_room(cls, distinct: int, rows: int) -> "CountScratch":
        tally = np.zeros(max(_DIGIT_VALUES, distinct), np.int32)
        return cls(np.empty(rows, np.int64), np.empty(rows, np.int64), tally)


@inner_kernel
def count_violations(
    table: CountTable,
    target: int,
    partition: Partition,
    groups: tuple[int, int],
    further: Int64Array,
    limit: int,
    scratch: CountScratch,
    shared: SharedScratch,
) -> int:
    """Count the fewest rows to remove from a range of groups so that the target holds.

    The groups are first split by the `further` columns, less the target's own. If the count is more than
    `limit`, return just some greater number.
    """
    ranks, positions, stand_ins, _ = table
    left_column, right_column, relation = split_target(target)
    left, right = positions[left_column], positions[right_column]
    first, last = groups
    if (
        not len(further)
        and _disjoint_conflicts(ranks, left, right, relation, partition, groups, shared) > limit
    ):
        return limit + 1
    left_entry, right_entry = uint32(left // CELLS_AT_ONCE), uint32(right // CELLS_AT_ONCE)
    for entry in (left_entry, right_entry):
        if shared.filled[1, entry] < 0:
            shared.filled[1, entry] = last - first
            for group in range(first, last):
                shared.of_groups[entry, group - first] = group_steps(ranks, int64(entry), partition, group)
    removed = 0
    for place in range(last - first):
        one, other = int64(shared.of_groups[left_entry, place]), int64(shared.of_groups[right_entry, place])
        if is_in_order(one, other, left, right, relation):
            continue
        pieces, finer, spare = partition, shared.pieces, shared.finer_pieces
        start, end = first + place, first + place + 1
        for column in further:
            if start < end and column != stand_ins[left_column] and column != stand_ins[right_column]:
                count = int64(0)
                for piece in range(start, end):
                    count = split_group(ranks, positions[column], pieces, piece, finer, count, shared.split)
                pieces, finer, spare, start, end = finer, spare, finer, int64(0), count
        for piece in range(start, end):
            removed += _removed_from(table, target, pieces, piece, scratch)
        if removed > limit:
            break
    return removed


@inner_kernel
def _removed_from(
    table: CountTable, target: int, partition: Partition, group: int, scratch: CountScratch
) -> int:
    """Count the fewest rows to remove from one group so that the target holds."""
    ranks, positions, _, distinct = table
    left_column, right_column, relation = split_target(target)
    left, right = uint32(positions[left_column]), uint32(positions[right_column])
    keys, spare, tally = scratch
    start = partition.bounds[np.uint64(group)]
    size = partition.bounds[np.uint64(group + 1)] - start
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
def _disjoint_conflicts(
    ranks: Ranks,
    left: int,
    right: int,
    relation: int,
    partition: Partition,
    groups: tuple[int, int],
    shared: SharedScratch,
) -> int:
    """Return a lower bound on the violations, which shows most failures without any sorting.

    Pairs of rows that conflict and share no row each cost one removal.
    """
    left_entry, right_entry = uint32(left // CELLS_AT_ONCE), uint32(right // CELLS_AT_ONCE)
    for entry in (left_entry, right_entry):
        if shared.filled[0, entry] < 0:
            pair = 0
            for group in range(groups[0], groups[1]):
                start = partition.bounds[np.uint64(group)]
                half = (partition.bounds[np.uint64(group + 1)] - start) >> 1
                for index in range(start, start + half):
                    shared.of_pairs[entry, np.uint64(pair)] = pair_steps(
                        ranks, int64(entry), partition, index, index + half
                    )
                    pair += 1
            shared.filled[0, entry] = pair
    rises = uint32(1 << left % CELLS_AT_ONCE)
    falls = uint32(rises << CELLS_AT_ONCE)
    with_rise = uint32(1 << right % CELLS_AT_ONCE + (CELLS_AT_ONCE if relation == SAME else 0))
    with_fall = uint32(1 << right % CELLS_AT_ONCE + (0 if relation == SAME else CELLS_AT_ONCE))
    conflicts = uint32(0)
    for pair in range(shared.filled[0, left_entry]):
        one, other = shared.of_pairs[left_entry, pair], shared.of_pairs[right_entry, pair]
        conflict = (uint32(one & rises) != 0) & (uint32(other & with_rise) != 0)
        conflict |= (uint32(one & falls) != 0) & (uint32(other & with_fall) != 0)
        conflicts = uint32(conflicts + conflict)
    return int(conflicts)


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
